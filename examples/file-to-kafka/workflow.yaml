# Maps a file of transactions from BT_IN to BT_OUT, and sends each record to Kafka, in order.
# Try it with transactions.txt.
name: file-to-kafka

parameters:
  root: ./data
  brokers: localhost:9092
  topic: transactions

formats:
  bt_in: bt-in.conf
  bt_out: bt-out.conf

nifi:
  endpoint: local
  Source:
    File:
      - name: exports
        input: ${param:root}/in
        stable_seconds: 1
        alterations:
          - {action: Parse, format: bt_in}
          - action: Map
            scenarios:
              - message: Header
                steps:
                  - target.BT_OUT.EVENT := "OPEN"
                  - target.BT_OUT.ACCOUNT := source.BT_IN.ACCOUNT
                  - target.BT_OUT.FILE := attr.filename
              - message: Detail
                steps:
                  - target.BT_OUT.EVENT := "BOOK"
                  - target.BT_OUT.DAY := source.BT_IN.DATE
                  - target.BT_OUT.AMOUNT := source.BT_IN.DEPOSITS - source.BT_IN.WITHDRAWALS
                  - target.BT_OUT.TEXT := source.BT_IN.DESCRIPTION
              - message: Trailer
                steps:
                  - check: source.BT_IN.RECORD_COUNT == count(Detail)
                    error: The trailer does not count the details
                  - target.BT_OUT.EVENT := "CLOSE"
                  - target.BT_OUT.BOOKINGS := count(output.Detail)
                  - target.BT_OUT.TOTAL := sum(output.Detail.BT_OUT.AMOUNT)
          - {action: Write, format: bt_out, each: true}
  Destination:
    Kafka:
      - name: bookings
        bootstrap_servers: ${param:brokers}
        security_protocol: PLAINTEXT
        topic: ${param:topic}
        key: ${attr:filename} # One key is one partition, where order holds.
  connection:
    - {from: exports, to: bookings}

tests:
  - name: each record is a message
    input: {file: transactions.txt}
    expect:
      bookings:
        - OPEN|NL-4471|transactions.txt
        - BOOK|2024-06-03|812.40|Market stall takings
        - BOOK|2024-06-03|-365.00|Flour | 20 sacks
        - BOOK|2024-06-04|-74.95|Crêpe pans
        - CLOSE|3|372.45

  - name: nothing is sent of a file that lost a line
    input: |
      H;NL-4471
      D;05.06.2024;Eggs;0.00;18.20
      T;2
    fails: {exports: The trailer does not count the details}
