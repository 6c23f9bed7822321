# Writes the messages of a topic to data/out, up to 100 in a file. Set your brokers and topic below.
name: kafka

parameters:
  root: ./data
  brokers: localhost:9092
  topic: events

nifi:
  endpoint: local
  Source:
    Kafka:
      - name: events
        bootstrap_servers: ${param:brokers}
        security_protocol: PLAINTEXT
        topic: ${param:topic}
        group_id: dcnios
        alterations:
          - {action: Merge, maxMessages: 100, windowSeconds: 5}
  Destination:
    File:
      - {name: archive, output: "${param:root}/out"}
  connection:
    - {from: events, to: archive}

tests:
  - name: messages are joined, a line each
    input: [first, second]
    expect:
      archive: "first\nsecond"
