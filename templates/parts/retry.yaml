# A message that is not due yet matches nothing, and NiFi offers it again half a second later.
# The short queue in front pushes back on the sender, so a target that is down is not flooded.
processors:
  Retry or park:
    type: RouteOnAttribute
    properties:
      retry: !value is_due
      park: !value is_given_up
    settings:
      runDurationMillis: 0
      retriedRelationships: [unmatched]
      retryCount: 1000
      backoffMechanism: PENALIZE_FLOWFILE
      penaltyDuration: 500 millis
      maxBackoffPeriod: 500 millis
    to:
      retry, unmatched: Again
      park: !value given_up
