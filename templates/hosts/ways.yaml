# Sends each of the sidecar's named outputs to its own port.
processors:
  "Ways of {name}":
    type: RouteOnAttribute
    dynamic: !value conditions
    to: {unmatched: next}
