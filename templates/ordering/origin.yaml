# Notes when and where a source took a message. A restart does not change the time at which it was queued.
# The working folder tells apart two nodes on one host.
processors:
  Note origin:
    type: UpdateAttribute
    properties:
      dcnios.origin.source: !expression source
      dcnios.origin.node: ${hostname()} ${user.dir}
      dcnios.origin.time: ${lastQueueDate}
    to:
      success: {to: !value following}
