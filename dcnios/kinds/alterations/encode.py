"""What Encode and Decode share."""

import base64
from collections.abc import Iterator
from typing import ClassVar

from dcnios.flow.group import StepGroup
from dcnios.workflow.fields import Choice
from dcnios.workflow.messages import Result, SimulatedMessage
from dcnios.workflow.model import Content, Kind, Role, Settings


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


_ENCODERS = {"base64": base64.b64encode, "base32": base64.b32encode, "hex": base64.b16encode}


class Encode(Recoding):
    """Writes a message as base64, base32 or hex, on one line."""

    name = "Encode"
    example = "{action: Encode, Encoding: base64}"

    def imitate(
        self, settings: Settings, parcels: Iterator[SimulatedMessage], gets: Content
    ) -> Iterator[Result]:
        encode = _ENCODERS[settings["Encoding"]]
        return (Result(attributes, map(encode, content)) for attributes, content in parcels)

    def build(self, settings: Settings, group: StepGroup) -> None:
        encoding = settings["Encoding"]
        self.add_coder(encoding, "NiFi could not encode this message.", group)
        if group.target.is_1x and encoding == "base64":
            # NiFi 1.x always wraps it.
            group.add("parts/join-lines", mode="Line-by-Line", longest="1 KB", queue_name="")


KIND = Encode()
