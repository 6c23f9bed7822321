# The reason gets an attribute of its own, since a fault in moving the file would overwrite `error`.
processors:
  rejected:
    type: Input
    to:
      "": Note the rejection
  Note the rejection:
    type: UpdateAttribute
    properties:
      dcnios.rejection: ${error}
    to: {success: next}
