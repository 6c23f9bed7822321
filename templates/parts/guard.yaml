# Parks a message that the next step could not handle.
processors:
  "{name}":
    type: RouteOnAttribute
    properties:
      fit: !value condition
    to:
      fit: {to: next, name: checked}
      unmatched: {fail: !expression reason}
