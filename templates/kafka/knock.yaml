# Opens a connection, and sends nothing.
processors:
  "Knock at broker {number}":
    type: PutTCP
    settings: {bulletinLevel: NONE, penaltyDuration: 0 sec}
    properties:
      Hostname: !expression host
      Port: !value port
      Timeout: 5 sec
      Connection Per FlowFile: "true"
    to:
      success: end
      failure: {to: !value otherwise, queue: 1, name: polls}
