# Shows a bulletin for an error of the sidecar that belongs to no message.
# A health report is kept for `status` instead. One is let through every half minute, and the rest expire.
processors:
  "Notices of {name}":
    type: RouteOnAttribute
    properties:
      notice: !value is_notice
    to: {unmatched: next, notice: "Sort notices of {name}"}
  "Sort notices of {name}":
    type: RouteOnAttribute
    properties:
      health: ${dcnios.health:notNull()}
    to:
      unmatched: "Report for {name}"
      health: {to: "Sample health of {name}", queue: 0, name: new health reports}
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
