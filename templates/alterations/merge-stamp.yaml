# A merged message is a new input. NiFi would name the parts of several files after the first of them.
processors:
  Stamp input:
    type: UpdateAttribute
    properties:
      dcnios.input: ${uuid}
      dcnios.merged: ${lineageStartDate} ${now():toNumber()}
      filename: !value filename
    to: {success: next}
