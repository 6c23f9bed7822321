processors:
  ConsumeKafka:
    type: ConsumeKafka
    properties:
      Kafka Connection Service: !service Brokers
      Group ID: !text group_id
      Topics: !expression topic
      Topic Format: !value topic_format
      auto.offset.reset: !value start_from
      Commit Offsets: "true"
      Processing Strategy: !value strategy
      Message Demarcator: !text demarcator
      Separate By Key: !value separate_by_key
    to: {success: next}
