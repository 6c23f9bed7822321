# Gives a new input the id that follows it through batching, which changes a FlowFile's uuid.
processors:
  Stamp input:
    type: UpdateAttribute
    properties:
      dcnios.input: ${uuid}
    to: {success: next}
