processors:
  Count headers:
    type: UpdateAttribute
    dynamic: !value attributes
    to: {success: {to: next, name: checked}}
