# MergeContent compares one attribute, so this puts all the values that must agree into one.
processors:
  Choose bin:
    type: UpdateAttribute
    dynamic: !value attributes
    to: {success: next}
