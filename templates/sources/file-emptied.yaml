# A file whose records were all filtered out was accepted too, though nothing of it goes on.
processors:
  emptied:
    type: Input
    to:
      "": next
