# An event with several records becomes an event for each, and those start again from the top.
processors:
  Read event:
    type: EvaluateJsonPath
    properties:
      Destination: flowfile-attribute
      Return Type: json
      dcnios.s3Event: $.Event
      dcnios.s3Records: $.Records.length()
      dcnios.s3Key: $.Records[0].s3.object.key
      s3.bucket: $.Records[0].s3.bucket.name
    to:
      matched: Sort events
      failure, unmatched: {fail: "This is not an S3 event: it is not JSON."}
  Sort events:
    type: RouteOnAttribute
    properties:
      test: !value is_test
      several: !value has_several
      one: !value has_one
    to:
      test: end
      several: Split records
      one: Name the object
      unmatched: {fail: "This is not an S3 event: it has no readable Records[0].s3.object.key."}
  Split records:
    type: SplitJson
    properties:
      JsonPath Expression: $.Records
    to:
      split: Make an event of each
      original: end
      failure: {fail: "This is not an S3 event: its Records are not a list."}
  Make an event of each:
    type: ReplaceText
    properties:
      Regular Expression: (?s)\A(.*)\z
      Replacement Value: '{"Records":[$1]}'
      Replacement Strategy: Regex Replace
      Evaluation Mode: Entire text
      Maximum Buffer Size: 2 MB
    to:
      success: {to: Read event, queue: 0}
      failure: {fail: This record is too large for an S3 event.}
  Name the object:
    type: UpdateAttribute
    properties:
      s3.key: ${dcnios.s3Key:urlDecode()}
      # The records of one event would otherwise share a name.
      filename: ${uuid}
      mime.type: application/json
    to: {success: next}
