# The sidecar under ExecuteScript: one process that stays.
processors:
  "{name}":
    type: ExecuteScript
    properties:
      Script Engine: Groovy
      Script Body: !text bridge
      DCNIOS_COMMAND: !text command
    dynamic: !text environment
    to: {success: next, failure: hold}
