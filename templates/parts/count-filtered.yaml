# Where a message ends that a filter did not let through. `status` shows the counter.
processors:
  Count filtered:
    type: UpdateCounter
    settings: {runDurationMillis: 25}
    properties:
      counter-name: !value counter
      delta: !value amount
    to: {success: end}
