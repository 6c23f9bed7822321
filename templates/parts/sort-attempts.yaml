# Retries get a queue of their own. The next processor takes from its two queues in turn, so a new message
# does not wait for all the retries that are due, and new messages cannot keep retries waiting for ever.
processors:
  Sort attempts:
    type: RouteOnAttribute
    properties:
      again: !value is_retry
    to:
      unmatched: {to: !value following, queue: !value queue, name: checked}
      again: {to: !value following, queue: 0, name: retrying}
