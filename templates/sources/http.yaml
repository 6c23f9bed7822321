# Listen keeps the server of dcnios/sidecar/connectors/http/listen.py running. Each of its runs writes to NiFi's
# journal, so it runs rarely, and what the server has to say at once comes as a file to Take signals.
# The requests themselves come as files, which the server writes and Take requests removes.
processors:
  Listen:
    type: ExecuteProcess
    settings: {schedulingPeriod: 10 sec}
    properties:
      Command: !expression python
      Command Arguments: !value arguments
      Argument Delimiter: "|"
      Batch Duration: 5 millis
      Redirect Error Stream: "true"
    dynamic: !text environment
    to: {success: Read signal}
  Take signals:
    type: GetFile
    settings: {schedulingPeriod: 250 millis, yieldDuration: 0 sec}
    properties:
      Input Directory: !value signal_folder
      File Filter: !value signals
      Recurse Subdirectories: "false"
      Polling Interval: 0 sec
    to: {success: Read signal}
  Read signal:
    type: ExtractText
    properties:
      Include Capture Group 0: "false"
      dcnios.reason: (.+)\s*\z
    to: {"matched, unmatched": Route signal}
  Route signal:
    type: RouteOnAttribute
    properties:
      listening: !value is_listening
      secrets: !value needs_secrets
    to:
      listening: {to: Report, name: listening}
      secrets: Give secrets
      unmatched: Report
  Give secrets:
    type: ExecuteStreamCommand
    properties:
      Command Path: !expression python
      argumentsStrategy: Dynamic Property Arguments
      command.argument.1: -c
      command.argument.2: !expression give_secrets
      command.argument.3: !expression pipe
      Ignore STDIN: "true"
    dynamic: !text secrets
    to: {"output stream, nonzero status, original": end}
  Report:
    type: LogMessage
    properties:
      log-level: !value level
      log-message: ${dcnios.reason}
    to: {success: end}
  Take requests:
    type: GetFile
    settings: {yieldDuration: 10 millis}
    properties:
      Input Directory: !value folder
      Recurse Subdirectories: "false"
      Polling Interval: 0 sec
      Batch Size: "1000"
    to: {success: {to: Unpack requests, queue: 1000}}
  Unpack requests:
    type: UnpackContent
    properties:
      Packaging Format: flowfile-stream-v3
    to: {success: next, original: end, failure: hold}
