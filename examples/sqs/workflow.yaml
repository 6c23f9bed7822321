# Starts an OSCAR job with each message of an SQS queue. `apply` creates the queue if it is missing.
name: orders
nifi:
  endpoint: https://nifi.example.org
  token: ${env:NIFI_TOKEN}
  Source:
    SQS:
      - name: orders
        queue_name: orders
        AWS_DEFAULT_REGION: eu-west-1
        credentials: nifi # The role of NiFi's host. The CLI uses your own AWS configuration.
  Destination:
    OSCAR:
      - name: fulfil
        endpoint: https://oscar.example.org
        service: fulfil
        token: ${env:OSCAR_TOKEN}
  connection:
    - {from: orders, to: fulfil}

tests:
  - name: an order starts a job
    input: &order '{"order":4471}'
    expect:
      fulfil: *order
