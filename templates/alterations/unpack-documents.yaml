# In two stages, since NiFi holds all that it unpacks from one message in memory.
processors:
  Find documents:
    type: RouteOnAttribute
    properties:
      some: ${fileSize:gt(0)}
    to: {some: Unpack bundles, unmatched: end}
  Unpack bundles:
    type: UnpackContent
    properties:
      Packaging Format: flowfile-stream-v3
    to: {success: Unpack documents, original: end, failure: hold}
  Unpack documents:
    type: UnpackContent
    properties:
      Packaging Format: flowfile-stream-v3
    to: {success: next, original: end, failure: hold}
