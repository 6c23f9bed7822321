# A publisher of NiFi 1.x reads all its keys either as text or as hexadecimal. Each key always takes the
# same way, so its messages stay in order.
processors:
  Find binary keys:
    type: RouteOnAttribute
    properties:
      binary: !value is_binary
    to:
      binary: {to: Publish with binary key, queue: 500, name: checked}
      unmatched: {to: next, name: checked}
