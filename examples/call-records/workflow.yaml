# Reads ASN.1 call records from a folder, and writes them as JSON lines.
name: call-records

parameters:
  root: ./data

formats:
  calls: calls.yaml

nifi:
  endpoint: local
  Source:
    File:
      - name: exchange
        input: ${param:root}/in
        done: ${param:root}/done
        error: ${param:root}/error
        stable_seconds: 1
        alterations:
          - action: Parse
            format: calls
  Destination:
    File:
      - name: billing
        output: ${param:root}/out
        filename: ${attr:filename}.jsonl
  connection:
    - from: exchange
      to: billing

tests:
  - name: calls and texts become records
    input: {file: calls.ber}
    expect:
      billing: {file: calls.jsonl}
