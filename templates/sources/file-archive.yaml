# An accepted file goes on, while an emptied copy has its original moved to done.
processors:
  in:
    type: Input
    to:
      "": [out, Keep only the receipt]
  rejected:
    type: Input
    to:
      "": Note the rejection
  out:
    type: Output
  Keep only the receipt:
    type: ModifyBytes
    properties:
      Remove All Content: "true"
    to: {success: next}
  Note the rejection:
    type: UpdateAttribute
    properties:
      dcnios.rejection: ${error}
    to: {success: next}
