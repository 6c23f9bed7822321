processors:
  Tidy attributes:
    type: UpdateAttribute
    properties:
      Delete Attributes Expression: !value unwanted
      kafka.tombstone: !value tombstone
    to: {success: {to: next, name: checked}}
