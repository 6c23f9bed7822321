processors:
  Address:
    type: UpdateAttribute
    properties:
      dcnios.kafka.topic: !expression topic
      dcnios.kafka.key: !expression key
      dcnios.kafka.partition: !expression partition
    to: {success: {to: next, name: checked}}
