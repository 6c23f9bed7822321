# Stores a large lookup table on the host, when the sidecar runs under ExecuteStreamCommand.
# Each batch passes this processor on its way to the sidecar, and so keeps its order.
# The program ends at once if the host has the table. If it fails, the sidecar has the batch retried.
processors:
  "{name}":
    type: ExecuteStreamCommand
    properties:
      Command Path: !expression python
      argumentsStrategy: Dynamic Property Arguments
      command.argument.1: -Sc
      command.argument.2: !expression start
      Ignore STDIN: "true"
    dynamic: !text environment
    to:
      original: {to: "{following}", queue: 2}
      output stream, nonzero status: end
