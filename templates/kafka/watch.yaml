# Kafka's client waits in silence for a broker that is down. This knocks at each, so that `status` can tell.
processors:
  Watch brokers:
    type: GenerateFlowFile
    settings: {schedulingPeriod: 20 sec}
    to:
      success: {to: Knock at broker 1, queue: 1, name: polls}
  Report outage:
    type: LogMessage
    properties:
      log-level: error
      log-message: !expression outage
    to: {success: end}
