processors:
  "{name}":
    type: InvokeHTTP
    settings: {penaltyDuration: 0 sec}
    properties:
      HTTP Method: !expression method
      HTTP URL: !expression url
      SSL Context Service: !service TLS
      Connection Timeout: 10 secs
      Socket Read Timeout: !value timeout
      Socket Write Timeout: !value timeout
      Request Content-Type: !expression content_type
      Request User-Agent: !expression user_agent
      Request Date Header Enabled: "False"
      # A redirect would turn a POST into an empty GET that succeeds.
      Response Redirects Enabled: "False"
      Response Body Ignored: "false"
      # NiFi has no other way to show Retry-After.
      Response Header Request Attributes Enabled: "true"
      Response Header Request Attributes Prefix: !expression prefix
    dynamic: !expression headers
    to:
      Original: next
      Response: end
      No Retry, Retry: !value refusal
      Failure: {fail: !value fault, passing: !value fault_passes, outage: "true"}
