# Routes the sidecar's frames. A frame that matches no route is a message to retry or park.
processors:
  "Route results of {name}":
    type: RouteOnAttribute
    # It passes a whole batch on at once, or the next job would start for each trickle. It never waits.
    settings: {runDurationMillis: 1000}
    properties:
      out: ${dcnios.output:equals('out')}
      close: ${dcnios.output:equals('close')}
    to:
      out: next
      close: end
      unmatched:
        fail: ${dcnios.reason}
        result: ${dcnios.verdict_result}
        passing: ${dcnios.output:equals('retry')}
        not_before: ${dcnios.verdict_not_before:replaceEmpty('0')}
