# Sends the sidecar's frames their ways. What has no route is a retry or park verdict.
processors:
  "Route results of {name}":
    type: RouteOnAttribute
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
