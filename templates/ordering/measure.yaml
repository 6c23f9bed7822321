# MergeContent would let a small message fill a batch that an earlier, larger one did not fit. Fed one at a
# time through a queue of half a batch, it never sees a message behind one that does not fit.
processors:
  Fill batch:
    type: RouteOnAttribute
    settings: {runDurationMillis: 0}
    to:
      unmatched: {to: Pack batch, queue: !value messages, name: checked}
