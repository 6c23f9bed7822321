# Wakes a source that runs in the sidecar. A poll stays queued until its results are committed.
processors:
  Poll:
    type: GenerateFlowFile
    settings: {schedulingPeriod: 1 sec, executionNode: PRIMARY}
    properties:
      dcnios.poll: ${UUID()}
      dcnios.polled_at: ${now():toNumber()}
    to:
      success: {to: next, queue: 1, name: polls}
