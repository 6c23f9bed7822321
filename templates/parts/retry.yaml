# A message that is not due yet matches nothing, and NiFi offers it again after 1, 2, 4 and then every 8 seconds.
# The short queue in front pushes back on the sender, so that a target which is down is not flooded. A message
# whose fault may be its own steps aside into a long queue, so that it does not hold up the others.
processors:
  "{name}":
    type: RouteOnAttribute
    dynamic: !value conditions
    settings:
      retriedRelationships: [unmatched]
      retryCount: 1000000
      backoffMechanism: PENALIZE_FLOWFILE
      penaltyDuration: 1 sec
      maxBackoffPeriod: 8 sec
    to:
      retry, unmatched: !value again
      park: !value given_up
      aside: {to: "{name}", name: retrying}
      chosen: {to: Select parked, queue: 0, name: set aside}
