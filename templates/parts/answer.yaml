# Judges an answer that the sidecar got, as InvokeHTTP judges its own.
processors:
  Check answer:
    type: RouteOnAttribute
    properties:
      accepted: ${invokehttp.status.code:startsWith('2')}
    to:
      accepted: next
      unmatched: !value refusal
