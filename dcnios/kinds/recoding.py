"""What Encode and Decode share."""

from typing import ClassVar

from dcnios.flow.group import StepGroup
from dcnios.workflow.fields import Choice
from dcnios.workflow.model import Kind, Role, Settings


class Recoding(Kind):
    role = Role.ALTERATION
    fields = (Choice("Encoding", "The alphabet.", ("base64", "base32", "hex"), default="base64"),)
    components: ClassVar = {"EncodeContent": "EncodeContent"}

    def describe(self, settings: Settings) -> str:
        return f"{self.name}s each message ({settings['Encoding']})."

    def gives_records(self, gets_records: bool) -> bool:
        return False

    def add_coder(self, encoding: str, reason: str, group: StepGroup) -> None:
        """The first releases that we support have a processor for base64 alone."""
        if group.target.has("EncodeContent"):
            group.add("parts/recode", type="EncodeContent", mode=self.name, encoding=encoding, reason=reason)
        elif encoding == "base64":
            group.add("parts/recode", type="Base64EncodeContent", mode=self.name, reason=reason)
        else:
            group.sidecar("EncodeContent", "recode", {"mode": self.name, "encoding": encoding})
