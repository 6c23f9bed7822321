processors:
  EncodeContent:
    type: !value type
    properties:
      Mode: !value mode
      Encoding: !value encoding
    to:
      success: next
      failure: {fail: !expression reason}
