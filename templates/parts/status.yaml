processors:
  Note status:
    type: UpdateAttribute
    properties:
      status_code: ${invokehttp.status.code}
    dynamic: !value attributes
    to: {success: next}
