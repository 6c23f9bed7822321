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
