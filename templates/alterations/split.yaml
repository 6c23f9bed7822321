# In two stages, since NiFi holds all the parts of one split in memory.
processors:
  Split coarsely:
    type: SplitText
    properties:
      Line Split Count: !value coarse
      Remove Trailing Newlines: "false"
    to:
      splits: Split
      original: end
      failure: {fail: NiFi could not split this message.}
  Split:
    type: SplitText
    properties:
      Line Split Count: !value size
      Remove Trailing Newlines: "false"
    to:
      splits: next
      original: end
      failure: {fail: NiFi could not split this message.}
