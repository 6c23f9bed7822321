# Gives a message its idempotency key, once, and forgets how long the last answer asked it to wait.
processors:
  Prepare request:
    type: UpdateAttribute
    dynamic: !value attributes
    to:
      success: {to: next, queue: 200, name: checked}
