# MergeContent compares one attribute, so this puts all the values that must agree into one.
processors:
  Choose bin:
    type: UpdateAttribute
    properties: !value attributes
    to: {success: next}
