processors:
  "{name}":
    type: GenerateFlowFile
    settings: {executionNode: PRIMARY, scheduledState: !value state}
    properties:
      generate-ff-custom-text: !expression content
      filename: !expression filename
    to: {success: next}
