"""The Decode alteration. It runs in the sidecar, since NiFi's own decoders skip what they cannot read."""

from collections.abc import Iterator

from dcnios.flow.group import StepGroup
from dcnios.kinds.alterations.encode import CodingSettings, Recoding
from dcnios.sidecar.host.messages import Park
from dcnios.sidecar.transforms import recode
from dcnios.workflow.messages import Result, SimulatedMessage
from dcnios.workflow.model import Content


class Decode(Recoding):
    """Decodes a message from base64, base32 or hex.

    A message may have any size. Line breaks are skipped. Any other stray character, missing padding, or text
    after the padding is a failure. It needs `python3` on the NiFi host.
    """

    name = "Decode"
    example = "{action: Decode, Encoding: hex}"

    def simulate(
        self, settings: CodingSettings, messages: Iterator[SimulatedMessage], gets: Content
    ) -> Iterator[Result]:
        for attributes, content in messages:
            try:
                # A result is either whole or a failure, so the text is checked before any is passed on.
                for _ in recode.decoded(content, settings.encoding):
                    pass
            except Park as error:
                yield Result(attributes, content, str(error))
            else:
                yield Result(attributes, recode.decoded(content, settings.encoding))

    def build(self, settings: CodingSettings, group: StepGroup) -> None:
        group.sidecar("EncodeContent", recode, {"mode": self.name, "encoding": settings.encoding})


KIND = Decode()
