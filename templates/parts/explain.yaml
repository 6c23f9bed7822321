# Notes on a failed message why it failed, when, and how often.
processors:
  "Explain {name}":
    type: UpdateAttribute
    properties:
      error: !value reason
      failed_element: !expression element
      dcnios.failed_at: ${now():toNumber()}
    dynamic: !value notes
    to:
      success: !value then
