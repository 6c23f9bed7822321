processors:
  Choose key:
    type: UpdateAttribute
    properties:
      dcnios.objectKey: !expression key
    to: {success: {to: next, name: checked}}
