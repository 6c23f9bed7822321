# Shows a bulletin for an error of the sidecar that belongs to no message.
# A health report is kept for `status` instead. One is let through every half minute, and the rest expire.
processors:
  "Report for {name}":
    type: LogMessage
    properties:
      log-level: error
      log-message: ${dcnios.reason}
    to: {success: end}
  "Sample health of {name}":
    type: RouteOnAttribute
    settings: {schedulingPeriod: 30 sec, runDurationMillis: 0}
    to:
      unmatched: {to: "Health of {name}", queue: 0, name: health reports}
  "Health of {name}":
    type: Funnel
