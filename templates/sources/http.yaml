# The answer is sent by a copy of the message, which exists only once NiFi has committed the request.
services:
  Open requests:
    type: StandardHttpContextMap
processors:
  Listen:
    type: HandleHttpRequest
    properties:
      Listening Port: !value port
      Hostname: !text host
      Allowed Paths: !text path_pattern
      Allow GET: "false"
      Allow DELETE: "false"
      HTTP Context Map: !service Open requests
      SSL Context Service: !service TLS
      Client Authentication: !value client_authentication
      container-queue-size: "1000"
      multipart-request-max-size: 1 GB
    to:
      success: [Forget credentials, Empty the answer]
  Forget credentials:
    type: UpdateAttribute
    properties:
      Delete Attributes Expression: (?i)http\.(query\.string|.*(authorization|cookie|passw|secret|token|api[-_]?key).*)
      dcnios.input: ${uuid}
    to: {success: next}
  Empty the answer:
    type: ModifyBytes
    properties:
      Remove All Content: "true"
    to: {success: Answer}
  Answer:
    type: HandleHttpResponse
    properties:
      HTTP Status Code: "200"
      HTTP Context Map: !service Open requests
    to: {success: end, failure: Note lost answer}
  Note lost answer:
    type: LogMessage
    properties:
      log-level: info
      log-message: A request was kept, but its sender could no longer be answered.
    to: {success: end}
