# In two steps, since NiFi holds all the parts of one split in memory.
processors:
  Find records:
    type: RouteOnAttribute
    properties:
      records: !value is_records
    to: {records: Split into thousands, unmatched: next}
  Split into thousands:
    type: SplitText
    properties:
      Line Split Count: "1000"
    to:
      splits: Split into records
      original: end
      failure: {fail: NiFi could not split this message into records.}
  Split into records:
    type: SplitText
    properties:
      Line Split Count: "1"
      Remove Trailing Newlines: "true"
    to:
      splits: next
      original: end
      failure: {fail: NiFi could not split this message into records.}
