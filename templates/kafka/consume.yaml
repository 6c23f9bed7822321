# Under another name than 0.2.0 gave it, so that `apply` first drains the messages whose keys are text.
processors:
  Read topics:
    type: ConsumeKafka
    properties:
      Kafka Connection Service: !service Brokers
      Group ID: !text group_id
      Topics: !expression topic
      Topic Format: !value topic_format
      auto.offset.reset: !value start_from
      Commit Offsets: "true"
      Key Attribute Encoding: hex
      Header Name Pattern: !value headers
      Header Encoding: ISO-8859-1
      Processing Strategy: !value strategy
      Message Demarcator: !text demarcator
      Separate By Key: !value separate_by_key
    to: {success: next}
