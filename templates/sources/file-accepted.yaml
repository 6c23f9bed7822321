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
    settings: {runDurationMillis: 1000}
    properties:
      Remove All Content: "true"
    to: {success: next}
