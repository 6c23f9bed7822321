# Before 2.1, NiFi reads authorities only from a file. These write it, on every node, just before the
# group's services are enabled, and are stopped otherwise.
processors:
  "Set up: trust store":
    type: GenerateFlowFile
    settings: {schedulingPeriod: 1 day}
    properties:
      generate-ff-custom-text: !expression store
      filename: !expression name
    to: {success: "Set up: decode it"}
  "Set up: decode it":
    type: !value decoder
    properties:
      Mode: Decode
    to: {success: "Set up: write it", failure: hold}
  "Set up: write it":
    type: PutFile
    properties:
      Directory: !expression folder
      Conflict Resolution Strategy: replace
    to: {success: end, failure: hold}
