# Takes aside what the sidecar says it left out: the number, and the stand-in for a message that was emptied.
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
