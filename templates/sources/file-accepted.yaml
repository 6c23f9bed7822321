# An accepted file goes on, while an emptied copy has its original moved to done.
processors:
  in:
    type: Input
    to:
      "": [out, Keep only the receipt]
  out:
    type: Output
  Keep only the receipt:
    type: ModifyBytes
    properties:
      Remove All Content: "true"
    to: {success: next}
