# It takes two steps, since UpdateAttribute cannot leave an attribute unset for only some messages.
processors:
  Read key:
    type: UpdateAttribute
    dynamic: !value attributes
    to: {success: Tidy attributes}
  Tidy attributes:
    type: UpdateAttribute
    properties:
      Delete Attributes Expression: !value unwanted
    to: {success: next}
