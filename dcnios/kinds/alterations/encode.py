"""The Encode alteration, and the base that it shares with Decode."""

from collections.abc import Iterator
from typing import ClassVar

from dcnios.flow.group import StepGroup
from dcnios.sidecar.transforms import recode
from dcnios.workflow import setting
from dcnios.workflow.messages import Result, SimulatedMessage
from dcnios.workflow.model import AlterationKind, Content
from dcnios.workflow.setting import Settings


class CodingSettings(Settings):
    encoding = (
        setting.choice("The encoding.", ("base64", "base32", "hex")).default("base64").named("Encoding")
    )


class Recoding(AlterationKind[CodingSettings]):
    components: ClassVar = {"EncodeContent": "EncodeContent"}

    def describe(self, settings: CodingSettings) -> str:
        return f"{self.name}s each message ({settings.encoding})."

    def gives_records(self, gets_records: bool) -> bool:
        return False


class Encode(Recoding):
    """Writes a message as base64, base32 or hex, on one line."""

    name = "Encode"
    example = "{action: Encode, Encoding: base64}"

    def simulate(
        self, settings: CodingSettings, messages: Iterator[SimulatedMessage], gets: Content
    ) -> Iterator[Result]:
        encode = recode.ENCODERS[settings.encoding]
        return (Result(attributes, map(encode, content)) for attributes, content in messages)

    def build(self, settings: CodingSettings, group: StepGroup) -> None:
        encoding, reason = settings.encoding, "NiFi could not encode this message."
        # The oldest supported NiFi releases have a processor for base64 only.
        if group.target.has("EncodeContent"):
            group.add("parts/recode", type="EncodeContent", mode=self.name, encoding=encoding, reason=reason)
        elif encoding == "base64":
            group.add("parts/recode", type="Base64EncodeContent", mode=self.name, reason=reason)
        else:
            group.sidecar("EncodeContent", recode, {"mode": self.name, "encoding": encoding})
        if group.target.is_1x and encoding == "base64":
            # NiFi 1.x always wraps it.
            group.add("parts/join-lines")


KIND = Encode()
