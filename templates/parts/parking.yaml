# Parked messages wait in the first queue. Both processors are off, except during a `failures` command:
# REST can neither move one message nor see past the first hundred, so these do it.
processors:
  Parking:
    type: Funnel
    to:
      "": {to: Take parked, queue: 0, name: parked}
  Take parked:
    type: RouteOnAttribute
    settings: {scheduledState: DISABLED, runDurationMillis: 0}
    to:
      unmatched: {to: Select parked, queue: 0, name: set aside}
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
