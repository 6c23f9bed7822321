# Runs the sidecar under ExecuteScript, as one process that serves batch after batch.
# Failed messages and notices leave by failure, so that plain results need no route.
processors:
  "{name}":
    type: ExecuteScript
    properties:
      Script Engine: Groovy
      Script Body: !text bridge
      DCNIOS_COMMAND: !text command
    dynamic: !text environment
    to: {success: next, failure: next}
