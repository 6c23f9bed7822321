# Starts an OSCAR job whenever Rucio closes a dataset.
name: rucio

nifi:
  endpoint: local
  Source:
    Rucio:
      - name: datasets
        host: mq.example.org
        user: flow
        password: ${env:RUCIO_PASSWORD}
        queue_name: events
        ssl_context:
          Truststore_Filename: /etc/rucio/trust.p12
          Truststore_Password: ${env:TRUST_STORE_PASSWORD}
  Destination:
    OSCAR:
      - name: analyse
        endpoint: https://oscar.example.org
        service: analyse
        token: ${env:OSCAR_TOKEN}
  connection:
    - from: datasets
      to: analyse

tests:
  - name: a closed dataset starts a job
    input: &event '{"event_type":"close","payload":{"scope":"lab","name":"run-12"}}'
    expect:
      analyse: *event
