processors:
  "{name}":
    type: PublishKafka
    settings: {penaltyDuration: 1 sec}
    properties:
      Kafka Connection Service: !service Brokers
      Topic Name: ${dcnios.kafka.topic}
      Kafka Key: !value key
      Kafka Key Attribute Encoding: !value key_encoding
      FlowFile Attribute Header Pattern: !value headers
      Header Encoding: ISO-8859-1
      partitioner.class: !value partitioner
      partition: !value partition
      acks: all
      # They need rights that a plain producer lacks.
      Transactions Enabled: "false"
    to:
      success: next
      failure: {fail: !value reason, passing: "true", outage: !value outage}
