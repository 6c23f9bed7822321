services:
  Brokers:
    type: Kafka3ConnectionService
    properties:
      bootstrap.servers: !text servers
      security.protocol: !value protocol
      sasl.mechanism: !value mechanism
      sasl.username: !expression user
      sasl.password: !expression password
      SSL Context Service: !service TLS
      # With the usual five, a busy NiFi's first message can time out, and be overtaken.
      max.block.ms: 15 sec
    dynamic: !value client_settings
