processors:
  Read topics:
    type: ConsumeKafka_2_6
    properties:
      bootstrap.servers: !expression servers
      security.protocol: !value protocol
      sasl.mechanism: !value mechanism
      sasl.username: !expression user
      sasl.password: !expression password
      ssl.context.service: !service TLS
      group.id: !expression group_id
      topic: !expression topic
      topic_type: !value topic_format
      auto.offset.reset: !value start_from
      Commit Offsets: "true"
      key-attribute-encoding: hex
      header-name-regex: !value headers
      message-header-encoding: ISO-8859-1
      message-demarcator: !expression demarcator
      separate-by-key: !value separate_by_key
    to: {success: next}
