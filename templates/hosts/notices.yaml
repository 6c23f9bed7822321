# Shows as a bulletin a fault that the sidecar met and that belongs to no message.
processors:
  "Notices of {name}":
    type: RouteOnAttribute
    properties:
      notice: !value is_notice
    to: {unmatched: next, notice: "Report for {name}"}
  "Report for {name}":
    type: LogMessage
    properties:
      log-level: error
      log-message: ${dcnios.reason}
    to: {success: end}
