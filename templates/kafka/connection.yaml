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
      # When this runs out, PublishKafka counts a message as sent. Kafka's client gives its verdict after 120.
      ack.wait.time: 130 sec
