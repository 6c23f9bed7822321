# Checks payment files, and passes the good ones on in a tidy form. Try it with orders.txt.
name: payments

parameters:
  root: ./data

formats:
  payments: payments.conf

nifi:
  endpoint: local
  Source:
    File:
      - name: orders
        input: ${param:root}/in
        stable_seconds: 1
        alterations:
          - {action: Parse, format: payments}
          - {action: Write, format: payments}
  Destination:
    File:
      - name: checked
        output: ${param:root}/out
  connection:
    - from: orders
      to: checked

tests:
  - name: a tidy file stays as it is
    input: {file: orders.txt}
    expect:
      checked: {file: orders.txt}
