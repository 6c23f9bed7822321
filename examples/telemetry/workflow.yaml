# Cuts a stream of binary frames into files of two frames each. Try it with frames.bin.
name: telemetry

parameters:
  root: ./data

formats:
  frames: telemetry.conf

nifi:
  endpoint: local
  Source:
    File:
      - name: buoys
        input: ${param:root}/in
        stable_seconds: 1
        alterations:
          - {action: Parse, format: frames}
          - {action: Split, size: 2}
          - {action: Write, format: frames}
  Destination:
    File:
      - name: pairs
        output: ${param:root}/out
  connection:
    - from: buoys
      to: pairs

tests:
  - name: three frames make two files
    input: {file: frames.bin}
    expect:
      pairs:
        - hex: >
            b7 01 00785d66 06 536b65727279 3142000800ff0d0a20b7
            b7 00 3c785d66 0a 52c3ad61206e6f727465 0002
        - hex: >
            b7 01 78785d66 06 536b65727279 3133001b
            000a141e28323c46505a646e78828c96a0aab4bec8d2dce6f0
