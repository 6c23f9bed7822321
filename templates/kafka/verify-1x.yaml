# This never runs. `status` has NiFi verify it, which logs in and asks for the topic's partitions.
processors:
  "{name}":
    type: PublishKafka_2_6
    settings: {scheduledState: DISABLED, bulletinLevel: NONE}
    properties:
      bootstrap.servers: !expression servers
      security.protocol: !value protocol
      sasl.mechanism: !value mechanism
      sasl.username: !expression user
      sasl.password: !expression password
      ssl.context.service: !service TLS
      topic: !expression topic
      max.block.ms: 15 sec
      use-transactions: "false"
    to: {"success, failure": end}
