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
      Correlation Attribute Name: !value key
      Maximum number of Bins: "1000"
      Delimiter Strategy: Text
      Demarcator File: !value separator
    to: {merged: next, original: end, failure: hold}
