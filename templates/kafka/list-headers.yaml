# Expression language cannot list the names of attributes. This writes them to the attribute JSONAttributes.
processors:
  List headers:
    type: AttributesToJSON
    settings: {runDurationMillis: 25}
    properties:
      attributes-to-json-regex: !value pattern
      Destination: flowfile-attribute
    to: {success: next, failure: hold}
