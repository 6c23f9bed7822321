# Parse, Map and Write, for the benchmarks `map` and `map-test`.
formats:
  bank: ../examples/bank/bank-in.conf
  ledger: ledger.conf
nifi:
  endpoint: local
  Source:
    File:
      - name: statements
        input: ./in
        alterations:
          - {action: Parse, format: bank}
          - action: Map
            scenarios:
              - message: Header
                steps:
                  - target.LEDGER.KIND := "O"
                  - target.LEDGER.NAME := source.BT_IN.FILENAME
              - message: Detail
                steps:
                  - target.LEDGER.KIND := "B"
                  - target.LEDGER.DAY := source.BT_IN.DATE
                  - target.LEDGER.TEXT := strToUpper(source.BT_IN.DESCRIPTION)
                  - target.LEDGER.AMOUNT := source.BT_IN.DEPOSITS - source.BT_IN.WITHDRAWALS
                  - target.LEDGER.BALANCE := source.BT_IN.BALANCE
              - message: Trailer
                steps:
                  - target.LEDGER.KIND := "C"
                  - target.LEDGER.COUNT := count(Detail)
          - {action: Write, format: ledger}
  Destination:
    File:
      - {name: ledger, output: ./out}
  connection:
    - {from: statements, to: ledger}
