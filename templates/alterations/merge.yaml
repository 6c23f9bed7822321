processors:
  MergeContent:
    type: MergeContent
    queue: !value queue
    settings: {yieldDuration: 100 millis}
    properties:
      Merge Format: Binary Concatenation
      Minimum Number of Entries: !value messages
      Maximum Number of Entries: !value messages
      Max Bin Age: !value window
      Delimiter Strategy: Text
      Demarcator File: !expression separator
    to: {merged: next, original: end, failure: hold}
