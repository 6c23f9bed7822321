# Copies each new scan from a bucket at AWS to one in MinIO.
name: scans
nifi:
  endpoint: https://nifi.example.org
  token: ${env:NIFI_TOKEN}
  Source:
    S3:
      - name: new scans
        AWS_S3_BUCKET: lab.scans
        AWS_DEFAULT_REGION: eu-west-1
        prefix: incoming/
        suffix: .tif
        fetch: true
        AWS_ACCESS_KEY_ID: ${env:SCANS_KEY_ID}
        AWS_SECRET_ACCESS_KEY: ${env:SCANS_SECRET}
  Destination:
    S3:
      - name: archive
        endpoint: https://minio.example.org
        AWS_S3_BUCKET: archive
        key: ${date:yyyy/MM}/${attr:s3.key}
        AWS_ACCESS_KEY_ID: ${env:MINIO_USER}
        AWS_SECRET_ACCESS_KEY: ${env:MINIO_PASSWORD}
  connection:
    - {from: new scans, to: archive}

tests:
  - name: a scan is copied as it is
    input: &scan {hex: 49 49 2a 00, attributes: {s3.key: incoming/a.tif}}
    expect:
      archive: *scan
