"""The Encode alteration, and the base that it shares with Decode."""

import base64
from collections.abc import Iterator
from typing import ClassVar

from dcnios.flow.group import StepGroup
from dcnios.workflow import setting
from dcnios.workflow.messages import Result, SimulatedMessage
from dcnios.workflow.model import AlterationKind, Content
from dcnios.workflow.setting import Settings


class CodingSettings(Settings):
    encoding = (
        setting.choice("The alphabet.", ("base64", "base32", "hex")).default("base64").named("Encoding")
    )


class Recoding(AlterationKind[CodingSettings]):
    components: ClassVar = {"EncodeContent": "EncodeContent"}

    def describe(self, settings: CodingSettings) -> str:
        return f"{self.name}s each message ({settings.encoding})."

    def gives_records(self, gets_records: bool) -> bool:
        return False

    def add_coder(self, encoding: str, reason: str, group: StepGroup) -> None:
        """Add the processor. The oldest supported NiFi releases have one for base64 only."""
        from dcnios.sidecar.transforms import recode

        if group.target.has("EncodeContent"):
            group.add("parts/recode", type="EncodeContent", mode=self.name, encoding=encoding, reason=reason)
        elif encoding == "base64":
            group.add("parts/recode", type="Base64EncodeContent", mode=self.name, reason=reason)
        else:
            group.sidecar("EncodeContent", recode, {"mode": self.name, "encoding": encoding})


_ENCODERS = {"base64": base64.b64encode, "base32": base64.b32encode, "hex": base64.b16encode}


class Encode(Recoding):
    """Writes a message as base64, base32 or hex, on one line."""

    name = "Encode"
    example = "{action: Encode, Encoding: base64}"

    def simulate(
        self, settings: CodingSettings, messages: Iterator[SimulatedMessage], gets: Content
    ) -> Iterator[Result]:
        encode = _ENCODERS[settings.encoding]
        return (Result(attributes, map(encode, content)) for attributes, content in messages)

    def build(self, settings: CodingSettings, group: StepGroup) -> None:
        encoding = settings.encoding
        self.add_coder(encoding, "NiFi could not encode this message.", group)
        if group.target.is_1x and encoding == "base64":
            # NiFi 1.x always wraps it.
            group.add("parts/join-lines", mode="Line-by-Line", longest="1 KB", queue_name="")


KIND = Encode()
