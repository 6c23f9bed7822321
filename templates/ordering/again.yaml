processors:
  Again in order:
    type: Funnel
    to:
      "": {to: !value first, queue: 0, name: retrying}
