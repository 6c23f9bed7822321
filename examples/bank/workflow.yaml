# Reads bank statements from a folder, and writes their records as JSON lines.
name: bank

parameters:
  root: ./data

formats:
  bank_in: bank-in.conf

nifi:
  endpoint: local
  Source:
    File:
      - name: statements
        input: ${param:root}/in
        done: ${param:root}/done
        error: ${param:root}/error
        stable_seconds: 1
        alterations:
          - action: Parse
            format: bank_in
  Destination:
    File:
      - name: ledger
        output: ${param:root}/out
        filename: ${attr:filename}.jsonl
  connection:
    - from: statements
      to: ledger
