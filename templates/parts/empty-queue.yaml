# For `doctor`: a queue on which to try the user's rights. Nothing ever enters it.
processors:
  Nothing:
    type: RouteOnAttribute
    to: {unmatched: Nothing}
