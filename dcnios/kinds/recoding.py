"""What Encode and Decode share."""

from typing import ClassVar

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
