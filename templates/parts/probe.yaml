# For `doctor`. NiFi makes a bulletin of each line on stderr, which needs no right to see data.
processors:
  Ask Python:
    type: ExecuteProcess
    properties:
      Command: !expression python
      Command Arguments: !expression arguments
      Argument Delimiter: "|"
    dynamic: !text environment
    to: {success: end}
