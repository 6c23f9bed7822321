# Starts an OSCAR job for each picture that is put in a folder.
name: pictures
nifi:
  endpoint: local
  Source:
    File:
      - {name: camera, input: data/in, pattern: "*.jpg"}
  Destination:
    OSCAR:
      - name: classify
        endpoint: https://oscar.example.org
        service: classify
        token: ${env:OSCAR_TOKEN}
        mode: sync
        alterations:
          - {action: Encode, Encoding: base64}
  connection:
    - {from: camera, to: classify}

tests:
  - name: a picture goes as base64
    input: {hex: ff d8 ff e0 00 10}
    expect:
      classify: /9j/4AAQ
