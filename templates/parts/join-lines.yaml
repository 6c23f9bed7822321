processors:
  Join lines:
    type: ReplaceText
    properties:
      Regular Expression: '\s+'
      Replacement Value: ""
      Replacement Strategy: Regex Replace
      Evaluation Mode: !value mode
      Maximum Buffer Size: !value longest
    to:
      success: {to: next, name: !value queue_name}
      failure: hold
