name: test-73d3503f
formats:
  bank: /work/wt/codecs/examples/bank/bank-in.conf
nifi:
  endpoint: http://127.0.0.1:44785
  Source:
    File:
    - name: inbox
      input: /tmp/pytest-of-root/pytest-60/test_each_value_gets_a_message0/project
        0/inbox
      stable_seconds: 0
      alterations:
      - &id001
        action: Parse
        format: csv
    - name: many
      input: /tmp/pytest-of-root/pytest-60/test_each_value_gets_a_message0/project
        0/many
      stable_seconds: 0
      alterations:
      - *id001
      - &id002
        action: Write
        format: csv
  Destination:
    File:
    - name: out
      output: /tmp/pytest-of-root/pytest-60/test_each_value_gets_a_message0/project
        0/out
      filename: ${msg:Row.CSV.customer}/invoices.csv
      alterations:
      - *id002
    - name: customers
      output: /tmp/pytest-of-root/pytest-60/test_each_value_gets_a_message0/project
        0/customers
      filename: ${msg:Row.CSV.customer}
    HTTP:
    - name: api
      url: http://127.0.0.1:42369/${msg:Row.CSV.customer}
  connection:
  - from: inbox
    to: out
  - from: inbox
    to: api
  - from: many
    to: customers
