# Parks a message whose bytes match a pattern. The pattern captures at least one of them.
processors:
  "{name}":
    type: ExtractText
    properties:
      Character Set: ISO-8859-1
      Maximum Buffer Size: !value longest
      Maximum Capture Group Length: "1"
      dcnios.refused: !text pattern
    to:
      unmatched: {to: next, name: checked}
      matched: {fail: !expression reason}
