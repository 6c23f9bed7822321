# Makes each alternative of CallRecord a message type of its own.
asn1: calls.asn
messages:
  Voice.CDR: CallRecord.voice
  Text.CDR: CallRecord.text
