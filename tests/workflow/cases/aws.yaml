SQS, an address for a name:
  source: |
    SQS: {name: a, queue_name: 'https://sqs/q', region: Ireland}
  errors: |
    4:33: error: queue_name: A queue's name has up to 80 letters, digits, '-' and '_'. It is not an address.
    4:58: error: region: Expected a region like eu-west-1, not 'Ireland'.

SQS, no region and half a key:
  source: |
    SQS: {name: a, queue_name: q, AWS_ACCESS_KEY_ID: k}
  errors: |
    4:11: error: AWS_DEFAULT_REGION: Give 'AWS_DEFAULT_REGION', or the 'endpoint' of a compatible service.
    4:55: error: AWS_ACCESS_KEY_ID: AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY go together.

SQS, a temporary key:
  source: |
    SQS: {name: a, queue_name: q, region: eu-west-1, AWS_ACCESS_KEY_ID: ASIA1, AWS_SECRET_ACCESS_KEY: s}
  errors: |
    4:74: error: AWS_ACCESS_KEY_ID: This is a temporary key, which NiFi cannot use. Give a lasting one, or 'credentials: nifi'.

S3 source, a folder in the bucket and a path in the endpoint:
  source: |
    S3: {name: a, bucket: 's3://lab/in', endpoint: 'https://minio.test/lab'}
  errors: |
    4:28: error: bucket: A bucket's name has 3 to 63 letters, digits, '.' and '-', with no s3:// or folder.
    4:53: error: endpoint: Expected the service's own address, with no path after the host and port.

S3 source, a FIFO queue and a wildcard:
  source: |
    S3: {name: a, bucket: lab, region: eu-west-1, queue_name: q.fifo, suffix: '*.tif'}
  errors: |
    4:64: error: queue_name: S3 cannot send events to a FIFO queue.
    4:80: warning: suffix: S3 has no wildcards, so this '*' matches only a '*'.

S3 source, twice on one queue:
  source: |
    S3: {name: a, bucket: lab, region: eu-west-1, prefix: a}, {name: b, bucket: lab, region: eu-west-1, prefix: b}
  errors: |
    4:64: error: queue_name: Line 4 uses the queue lab_events in eu-west-1 too.

S3 destination, a key that leaves the bucket:
  destination: |
    S3: {name: a, bucket: lab, region: eu-west-1, key: '../${attr:filename}'}
  errors: |
    4:57: error: key: A key does not start with '/', and has no '.' or '..' between its slashes.

S3 destination, two kinds of credentials:
  destination: |
    S3: {name: a, bucket: lab, region: eu-west-1, credentials: nifi, AWS_ACCESS_KEY_ID: k, AWS_SECRET_ACCESS_KEY: s}
  errors: |
    4:65: error: credentials: Give the two keys or 'credentials: nifi', not both.

S3 destination, into its own source:
  file: |
    nifi:
      endpoint: local
      S3: [{name: a, bucket: lab, region: eu-west-1, prefix: in/}]
      PutS3: [{name: b, bucket: lab, region: eu-west-1, key: "in/copy/${attr:filename}"}]
      connection: [{from: a, to: b}]
  errors: |
    4:18: error: connection: Messages would loop for ever: a -> b -> a.

S3, keys that do not go with a queue:
  source: |
    S3: {name: a, bucket: lab, region: fr-par, seconds: 5}
  errors: |
    4:41: error: AWS_DEFAULT_REGION: AWS has no such region. Give one like eu-west-1, or add the 'endpoint'.
    4:58: error: seconds: This is for 'poll: true'. Events come without a schedule.

S3, a queue beside poll:
  source: |
    S3: {name: a, bucket: lab, endpoint: 'http://minio:9000', poll: true, queue_name: q}
  errors: |
    4:88: error: queue_name: With 'poll' there is no queue. Leave one of the two out.
