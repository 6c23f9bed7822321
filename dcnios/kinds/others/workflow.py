from dcnios.workflow.calls import Call

KIND = Call()
