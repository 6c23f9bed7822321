"""Says which element and key a complaint of NiFi's is about. No I/O."""

import re
from collections.abc import Mapping

from dcnios.deploy.runstate import Fault
from dcnios.errors import Position, Problem
from dcnios.flow.outline import Key, Outline


def blamed(fault: Fault, outline: Outline) -> str:
    keys = outline.elements.get(fault.element, {})
    path = _by_value(fault.reason, keys) or _by_name(fault.reason, keys)
    named = keys.get(path or "name")
    position = named.position if named and named.position else Position("")
    subject = f"{fault.element}: {path}" if path else fault.element
    return str(Problem(position, subject, f"{fault.reason} (in {fault.component})"))


def _by_value(reason: str, keys: Mapping[str, Key]) -> str | None:
    """NiFi quotes what it refuses. The end of a path is enough, since NiFi has it in full."""
    refused = re.findall(r"validated against '(.+?)' is invalid", reason)
    found = (
        path
        for path, key in keys.items()
        for value in refused
        if path != "name" and not key.is_secret and (text := key.text.removeprefix("./")) and text in value
    )
    return max(found, key=lambda path: len(keys[path].text), default=None)


def _by_name(reason: str, keys: Mapping[str, Key]) -> str | None:
    """A key such as Keystore_Password is named like the property that it fills."""
    said = re.sub(r"[^a-z]", "", reason.lower())
    names = {path: re.sub(r"[^a-z]", "", path.rpartition(".")[2].lower()) for path in keys if path != "name"}
    return max(
        (path for path, name in names.items() if len(name) > 3 and name in said), key=len, default=None
    )
