processors:
  EncodeContent:
    type: EncodeContent
    properties:
      Mode: !value mode
      Encoding: !value encoding
    to:
      success: next
      failure: {fail: !expression reason}
