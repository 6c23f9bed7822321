# A publisher of NiFi 1.x reads all its keys either as text or as hexadecimal.
processors:
  Find binary keys:
    type: RouteOnAttribute
    properties:
      binary: !value is_binary
    to:
      binary: {to: Publish with binary key, queue: 100, name: checked}
      unmatched: {to: next, name: checked}
