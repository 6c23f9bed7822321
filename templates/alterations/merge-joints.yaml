# MergeContent cannot look at how a message ends or starts. So it marks each joint, and these tidy it.
processors:
  Has joints:
    type: RouteOnAttribute
    properties:
      binary: !value is_binary
    to: {binary: next, unmatched: Tidy joints}
  Tidy joints:
    type: ReplaceText
    properties:
      Regular Expression: !value pattern
      Replacement Value: ""
      Replacement Strategy: Regex Replace
      Evaluation Mode: Line-by-Line
      Character Set: ISO-8859-1
      Maximum Buffer Size: 32 MB
    to:
      success: next
      failure: {fail: Merge takes lines of up to 32 MB.}
