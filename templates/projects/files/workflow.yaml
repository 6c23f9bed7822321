# Copy orders.csv to data/in. The orders of 100 or more appear in data/out, as JSON lines.
name: files

parameters:
  root: ./data

nifi:
  endpoint: local
  Source:
    File:
      - name: orders
        input: ${param:root}/in
        pattern: "*.csv"
        stable_seconds: 1
        alterations:
          - {action: Parse, format: csv}
          - action: Filter
            where: record.amount >= 100
  Destination:
    File:
      - name: large orders
        output: ${param:root}/out
        filename: ${attr:filename}.jsonl
  connection:
    - {from: orders, to: large orders}

tests:
  - name: only large orders go on
    input: {file: orders.csv}
    expect:
      large orders: |
        {"Row":{"CSV":{"order":"2","item":"desk","amount":"249.00"}}}
