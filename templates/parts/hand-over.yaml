# Keeps the failure that takes the error link, and takes away the results of earlier tasks.
processors:
  Hand over:
    type: UpdateAttribute
    dynamic: !value attributes
    to:
      success: {to: error, name: failed}
