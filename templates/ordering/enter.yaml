# New messages and those that start again join one queue here.
processors:
  Enter:
    type: RouteOnAttribute
    to:
      unmatched: {to: !value first, name: checked}
