processors:
  ConsumeAMQP:
    type: ExecuteScript
    properties:
      Script Engine: Groovy
      Script Body: !text script
    dynamic: !text settings
    to: {"success, failure": next}
  # This never runs. It makes `apply` ask for the bundle whose library the script uses.
  AMQP library:
    type: ConsumeAMQP
    settings: {scheduledState: DISABLED}
    to: {success: end}
