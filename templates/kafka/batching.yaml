# When one message fails, PublishKafka fails its whole batch, even those that Kafka took. So a message that
# has failed is sent alone, and cannot make others arrive again and again. Batches are short, since without
# a broker each of their messages waits out a timeout.
processors:
  Find failed:
    type: RouteOnAttribute
    settings: {runDurationMillis: 0}
    properties:
      failed: ${dcnios.failed_at:notNull()}
    to:
      unmatched: {to: PublishKafka, queue: 100, name: checked}
      failed: {to: Publish alone, queue: 1, name: checked}
