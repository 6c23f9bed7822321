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

tests:
  - name: a statement becomes records
    input: {file: statement.txt}
    expect:
      ledger: {file: statement.jsonl}

  - name: one bad amount holds back the file
    input: |
      H;statement-2020-09
      D;01-Sep-2020;Rent;0.00;1180.00;14440.46
      D;02-Sep-2020;Refund;twelve;0.00;14452.46
      T;2
    fails:
      statements: line 3, column 22, field Detail.DEPOSITS
