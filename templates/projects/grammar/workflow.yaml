# Copy readings.txt to data/in. Its records, which readings.conf describes, appear in data/out.
name: grammar

parameters:
  root: ./data

formats:
  readings: readings.conf

nifi:
  endpoint: local
  Source:
    File:
      - name: meters
        input: ${param:root}/in
        stable_seconds: 1
        alterations:
          - {action: Parse, format: readings}
  Destination:
    File:
      - name: records
        output: ${param:root}/out
        filename: ${attr:filename}.jsonl
  connection:
    - {from: meters, to: records}

tests:
  - name: each line becomes a record
    input: {file: readings.txt}
    expect:
      records: |
        {"Reading":{"IN":{"METER":"north","KWH":12.50}}}
        {"Reading":{"IN":{"METER":"south","KWH":7.25}}}

  - name: one bad line holds back the file
    input: |
      north;12.50
      south;seven
    fails: {meters: line 2}
