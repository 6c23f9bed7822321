# A message that starts again goes to Enter, so it is not checked twice.
processors:
  Check origin:
    type: ExecuteScript
    properties:
      Script Engine: Groovy
      Script Body: !text script
      FIRST_FAILURE: !text first_failure
    to:
      success: {to: Enter, name: checked}
      failure:
        fail: >-
          A newer message from the same source has passed while this one waited on another node.
          If it can do no harm, send it with `failures retry --out-of-order`.
