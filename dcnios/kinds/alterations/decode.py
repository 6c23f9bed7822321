"""The Decode alteration, which checks its input more strictly than NiFi's own decoders do."""

import base64
import re
from collections.abc import Callable, Iterator
from functools import partial

from dcnios.flow.group import CHECKED, StepGroup
from dcnios.kinds.alterations.encode import CodingSettings, Recoding
from dcnios.workflow.messages import Result, SimulatedMessage
from dcnios.workflow.model import Content

LARGEST_MB = 16

# Each encoding has an alphabet, a block length, and the lengths that a padded last block may have.
_BLOCKS = {
    "base64": ("[A-Za-z0-9+/_-]", 4, (2, 3)),
    "base32": ("[A-Za-z2-7]", 8, (2, 4, 5, 7)),
    "hex": ("[0-9A-Fa-f]", 2, ()),
}
_DECODERS: dict[str, Callable[[bytes], bytes]] = {
    "base64": base64.urlsafe_b64decode,
    "base32": partial(base64.b32decode, casefold=True),
    "hex": partial(base64.b16decode, casefold=True),
}
_TOO_LARGE = f"Decode takes messages of up to {LARGEST_MB} MB."
_INVALID = "This message is not valid {}."


def invalid_pattern(encoding: str) -> str:
    """Return a pattern for invalid text, which NiFi's decoders would skip. It never backtracks."""
    alphabet, block, short_blocks = _BLOCKS[encoding]
    breaks = r"[\r\n]*+"

    def run(characters: str, count: int) -> str:
        return f"(?:{breaks}{characters}){{{count}}}+"

    endings = [run(alphabet, count) + run("=", block - count) for count in short_blocks]
    return rf"(?s)\A(?!(?:{run(alphabet, block)})*+(?:{'|'.join([*endings, ''])})\s*+\z)(.)"


class Decode(Recoding):
    """Turns base64, base32 or hex back into the bytes that it stands for.

    Line breaks are skipped. Any other stray character, missing padding, text after the padding, or a
    message of more than 16 MB is a failure.
    """

    name = "Decode"
    example = "{action: Decode, Encoding: hex}"

    def simulate(
        self, settings: CodingSettings, messages: Iterator[SimulatedMessage], gets: Content
    ) -> Iterator[Result]:
        encoding = settings.encoding
        invalid = re.compile(invalid_pattern(encoding).replace(r"\z", r"\Z").encode())
        for attributes, content in messages:
            if content.size > LARGEST_MB << 20:
                yield Result(attributes, content, _TOO_LARGE)
            elif invalid.match(text := b"".join(content)):
                yield Result(attributes, content, _INVALID.format(encoding))
            else:
                yield Result(attributes, [_DECODERS[encoding](b"".join(text.split()))])

    def build(self, settings: CodingSettings, group: StepGroup) -> None:
        encoding, longest = settings.encoding, f"{LARGEST_MB} MB"
        reason = _INVALID.format(encoding)
        group.add(
            "parts/guard",
            name="Check size",
            condition=f"${{fileSize:le({LARGEST_MB << 20})}}",
            reason=_TOO_LARGE,
        )
        pattern = invalid_pattern(encoding)
        group.add(
            "parts/refuse-content", name="Check encoding", pattern=pattern, longest=longest, reason=reason
        )
        if encoding != "base64":
            group.add("parts/join-lines", mode="Entire text", longest=longest, queue_name=CHECKED)
        self.add_coder(encoding, reason, group)


KIND = Decode()
