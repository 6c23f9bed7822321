processors:
  EvaluateJsonPath:
    type: EvaluateJsonPath
    settings: {runDurationMillis: 25}
    properties:
      Destination: flowfile-attribute
      Return Type: json
      event_type: $.event_type
      oscar-service: $.payload.custom_metadata.oscar-service
      oscar-endpoint: $.payload.custom_metadata.oscar-endpoint
    to:
      matched: RouteOnAttribute
      failure, unmatched: {fail: "This is no Rucio event: it is not JSON."}
  RouteOnAttribute:
    type: RouteOnAttribute
    properties:
      wanted: !value is_wanted
      unreadable: ${event_type:isEmpty()}
    to:
      wanted: next
      unreadable: {fail: "This is no Rucio event: it has no event_type."}
      unmatched: Count filtered
