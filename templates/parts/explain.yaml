# Notes on a failed message why it failed, and whether and when it is tried again.
processors:
  "Explain {name}":
    type: UpdateAttribute
    properties:
      error: !value reason
      failed_element: !expression element
      dcnios.failed_at: ${now():toNumber()}
    dynamic: !value verdict
    to:
      success: !value then
