# This never runs. `status` has NiFi verify it, which logs in and asks for the topic's partitions.
processors:
  "{name}":
    type: PublishKafka
    settings: {scheduledState: DISABLED, bulletinLevel: NONE}
    properties:
      Kafka Connection Service: !service Brokers
      Topic Name: !expression topic
      # With `all`, the client would ask for a right that only a writer has.
      acks: "1"
      Transactions Enabled: "false"
    to: {"success, failure": end}
