import base64
from collections.abc import Iterator

from dcnios.flow.group import StepGroup
from dcnios.kinds.recoding import Recoding
from dcnios.workflow.model import Content, Settings
from dcnios.workflow.parcels import Parcel, Result

_ENCODERS = {"base64": base64.b64encode, "base32": base64.b32encode, "hex": base64.b16encode}


class Encode(Recoding):
    """Writes a message as base64, base32 or hex, on one line."""

    name = "Encode"
    example = "{action: Encode, Encoding: base64}"

    def imitate(self, settings: Settings, parcels: Iterator[Parcel], gets: Content) -> Iterator[Result]:
        encode = _ENCODERS[settings["Encoding"]]
        return (Result(attributes, map(encode, content)) for attributes, content in parcels)

    def build(self, settings: Settings, group: StepGroup) -> None:
        encoding = settings["Encoding"]
        self.add_coder(encoding, "NiFi could not encode this message.", group)
        if group.target.is_1x and encoding == "base64":
            # NiFi 1.x always wraps it.
            group.add("parts/join-lines", mode="Line-by-Line", longest="1 KB", queue_name="")


KIND = Encode()
