"""The URL of an HTTP destination, which may be a secret."""

import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from dcnios.flow.text import Lookup, Secret, Text
from dcnios.nodes import Node, Scalar
from dcnios.workflow.fields import Field
from dcnios.workflow.keys import web_address
from dcnios.workflow.packing.secrets import SECRET_IN_QUERY
from dcnios.workflow.packing.tracing import Tracer
from dcnios.workflow.reading import Reading

_ORIGIN = re.compile(r"[^/]*//[^/?#]*")


@dataclass(frozen=True)
class Url(Field):
    """Its value is a Secret if the field is secret, or if the URL looks like a webhook's."""

    per_message: bool = field(default=True, kw_only=True)

    def read(self, node: Node, reading: Reading) -> Any:
        written = self.parse(node, reading)
        url = _encoded(written)
        if not self.secret and not (
            SECRET_IN_QUERY.search(str(written)) or _is_from_outside(node, written, reading)
        ):
            return url
        reading.per_message_text(node, secret=True)  # So that `pack` leaves its files out.
        return Secret(url)


def origin_of(url: Text) -> str:
    """Return the scheme, host and port, which are never secret."""
    start = url.parts[0] if url.parts and isinstance(url.parts[0], str) else ""
    origin = _ORIGIN.match(web_address(start))
    if not origin or (origin[0] == start and url.lookups):
        raise ValueError("A per-message macro may stand in the path or query, not in the host.")
    return origin[0]


def target_of(url: Text) -> Text:
    """Return the path and query, as a request names them."""
    start = str(url.parts[0]).removeprefix(origin_of(url))
    return Text((start if start.startswith("/") else f"/{start}", *url.parts[1:]))


def _encoded(url: Text) -> Text:
    def encoded(text: str) -> str:
        return quote(re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", text), safe="%/?&=:@!$()*+,;[]")

    origin = origin_of(url)
    rest = [part if isinstance(part, Lookup) else encoded(part) for part in url.parts[1:]]
    return Text((origin + encoded(str(url.parts[0]).removeprefix(origin)), *rest))


def _is_from_outside(node: Node, url: Text, reading: Reading) -> bool:
    """Return whether anything after the host comes from `${env:…}` or `${file:…}`."""
    assert isinstance(node, Scalar)
    whole, path_start = str(url), len(origin_of(url)) + len("/")
    ends = [each.end for each in url.fillings if each.source == "env" and each.end > each.start]
    for folder, name in Tracer().trace(node.text, reading.folder_of(node), reading.macros).files:
        content = str(reading.macros.expand(f"${{file:{name}:-}}", folder))
        ends += [whole.rfind(content) + len(content)] if content and content in whole else []
    return any(end > path_start for end in ends)
