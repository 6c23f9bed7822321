# Parked messages wait in the first queue, and Take parked only reports them: see dcnios/flow/alarm.py.
# During a `failures` command, both processors move them. REST can neither move one nor see past the first hundred.
# With two of them, it never meets a message twice.
processors:
  Parking:
    type: Funnel
    to:
      "": {to: Take parked, queue: 0, name: parked}
  Take parked:
    type: LogMessage
    settings:
      schedulingPeriod: 30 sec
      retriedRelationships: [success]
      retryCount: 1000000000
      maxBackoffPeriod: 1 millis
    properties:
      log-level: warn
      log-message: !expression warning
    to:
      success: {to: Select parked, queue: 0, name: set aside}
  Select parked:
    type: RouteOnAttribute
    settings: {scheduledState: DISABLED}
    properties:
      retry: !value never
      drop: !value never
    to:
      retry: Again
      drop: end
      unmatched: {to: Parking, queue: 0, name: put back}
  Again:
    type: Funnel
    to:
      "": {to: !value entry, queue: 0, name: retrying}
