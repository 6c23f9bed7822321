# Makes a copy of a failed message. Unlike a second connection, this leaves the message its uuid.
# The jobs that want the copy take `merged`.
processors:
  "{name}":
    type: MergeContent
    settings: {yieldDuration: 100 millis}
    properties:
      Minimum Number of Entries: "1"
      Maximum Number of Entries: "1"
    to:
      original: {to: !value then, name: failed}
      merged: end
      failure: hold
