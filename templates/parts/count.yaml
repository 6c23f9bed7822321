# Where a message, or a copy of it, ends. `metrics` reads the counter, and `audit` the provenance of the end.
processors:
  "{name}":
    type: UpdateCounter
    settings: {runDurationMillis: 25}
    properties:
      counter-name: !value counter
      delta: !value amount
    to: {success: end}
