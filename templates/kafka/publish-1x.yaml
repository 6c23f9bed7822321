# When one message fails, this processor fails its whole batch, even those that Kafka took. So a message
# that has failed is sent alone, and cannot make others arrive again and again.
processors:
  Find failed:
    type: RouteOnAttribute
    settings: {runDurationMillis: 0}
    properties:
      failed: ${dcnios.failed_at:notNull()}
    to:
      unmatched: {to: PublishKafka, queue: !value queue, name: checked}
      failed: {to: Publish alone, queue: 1, name: checked}
  PublishKafka: &publish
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
      partitioner.class: !value partitioner
      partition: !value partition
      acks: all
      use-transactions: "false"
      # With more, the client's own retries change the order.
      max.in.flight.requests.per.connection: "1"
    to:
      success: next
      failure: {fail: !value reason, passing: "true"}
  Publish alone: *publish
