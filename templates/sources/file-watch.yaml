# Watch folder keeps dcnios/sidecar/connectors/files/watch_folder.py running, which makes an empty signal file
# when a poll would have work. Of NiFi's processors, only GetFile can wait for that without writing to disk.
processors:
  Watch folder:
    type: ExecuteProcess
    settings: {schedulingPeriod: 30 sec}
    properties:
      Command: !expression python
      Command Arguments: !value arguments
      Argument Delimiter: "|"
      Batch Duration: 1 millis
    dynamic: !text environment
    to: {success: end}
  Take signal:
    type: GetFile
    settings: {schedulingPeriod: 250 millis, yieldDuration: 0 sec, executionNode: PRIMARY}
    properties:
      Input Directory: !value folder
      File Filter: !value signal
      Recurse Subdirectories: "false"
      Polling Interval: 0 sec
    to:
      success: {to: Poll on signal, queue: 1, name: polls}
  Poll on signal:
    type: UpdateAttribute
    properties:
      dcnios.poll: ${UUID()}
    dynamic: !value removals
    to:
      success: {to: next, queue: 1, name: polls}
