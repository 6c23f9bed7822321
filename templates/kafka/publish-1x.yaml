processors:
  "{name}":
    type: PublishKafka_2_6
    settings: {penaltyDuration: 1 sec}
    properties:
      bootstrap.servers: !expression servers
      security.protocol: !value protocol
      sasl.mechanism: !value mechanism
      sasl.username: !expression user
      sasl.password: !expression password
      ssl.context.service: !service TLS
      topic: ${dcnios.kafka.topic}
      kafka-key: !value key
      key-attribute-encoding: !value key_encoding
      attribute-name-regex: !value headers
      message-header-encoding: ISO-8859-1
      partitioner.class: !value partitioner
      partition: !value partition
      max.block.ms: 15 sec
      acks: all
      use-transactions: "false"
    dynamic: !value client_settings
    to:
      success: next
      failure: {fail: !value reason, passing: "true", outage: !value outage}
