# Routes two reports of the sidecar: how many records it filtered out, and that a message has none left.
processors:
  "Left out by {name}":
    type: RouteOnAttribute
    properties:
      filtered: ${dcnios.output:equals('filtered')}
      emptied: ${dcnios.output:equals('emptied')}
    to:
      unmatched: next
      filtered: Count filtered
      emptied: !value emptied
