from contextlib import closing

from dcnios.testing.run import Run
from dcnios.workflow.messages import fresh_attributes


def outcome(loaded, content):
    """Returns the messages that reach "out" from "inbox", and the reasons of any failures."""
    with closing(Run(loaded, {}, {})) as run:
        run.enter("inbox", fresh_attributes(None), [content])
        run.finish()
        messages = [(attributes, b"".join(content)) for attributes, content in run.delivered["out"]]
        return messages, [failure.reason for failure in run.failures]
