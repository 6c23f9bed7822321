# Takes messages that have nowhere further to go.
processors:
  End:
    type: RouteOnAttribute
    to: {unmatched: end}
