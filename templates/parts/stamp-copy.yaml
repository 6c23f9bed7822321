# Gives each message an id that stays the same when NiFi offers it to the step's job again.
processors:
  Stamp copy:
    type: UpdateAttribute
    dynamic: !value attributes
    to: {success: next}
