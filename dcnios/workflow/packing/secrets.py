"""Finds the secrets that a zip would hold."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from dcnios.errors import Position, Problem
from dcnios.nodes import Items, Node, Pairs, Scalar, fold
from dcnios.workflow.macros import Macros
from dcnios.workflow.packing.inventory import Inventory, Use
from dcnios.workflow.packing.tracing import OUTSIDE, Tracer

PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY|PuTTY-User-Key-File-")
SECRET_IN_QUERY = re.compile(
    r"[?&;](?:[\w.-]{0,30}(?:password|passwd|pwd|secret|token|signature|credential|odbc_connect)"
    r"|(?:[\w.-]{0,30}(?:api|access|auth|subscription)[-_]?)?key|sig|code|authz?)=",
    re.IGNORECASE,
)

_MAY_NAME_A_SECRET = re.compile("pass|pwd|secret|token|key|auth|cookie|credential|signature|session")
_NAMES_A_SECRET = re.compile(
    "(password|passphrase|passwd|pwd|secrets?|token|(secret|access|api|private)key|authorization|cookie)$"
)
_IN_AN_ADDRESS = re.compile(
    rf"://[^:/@\s]{{0,200}}:([^@\n]{{1,2000}})@|{SECRET_IN_QUERY.pattern}([^&;\s]+)", re.IGNORECASE
)
_ADVICE = "The zip would hold this secret. Take it from ${env:NAME} or ${file:path}, with no default."


def secret_files(inventories: Sequence[Inventory], hidden: Collection[str]) -> set[Path]:
    """By their real paths. `hidden` are the keys that hold a secret, though their fields do not say so."""
    found: set[Path] = set()
    for each in inventories:
        found |= each.credentials
        found |= {path for use in each.uses if use.is_secret or _path(use) in hidden for path in use.files}
        # Another workflow may be the one that uses it.
        found |= {path for path, fields in each.records if _has_secret_field(fields)}
    return {Path(os.path.realpath(path)) for path in found}


def typed_secrets(
    inventories: Sequence[Inventory], hidden: Collection[str], packed: Collection[Path]
) -> Iterator[Problem]:
    documents = {
        path: node for each in inventories for path, node in each.documents.items() if path in packed
    }
    files = {node.position.file for node in documents.values()}
    read = {position for each in inventories for position in each.filled}
    for use in (use for each in inventories for use in each.uses):
        read |= {use.position, *use.trace.parameters}
        text, is_whole = use.trace.text, _path(use) in hidden or (use.is_secret and _is_all_secret(use.keys))
        if (is_whole and _is_typed(text)) or (use.is_secret and _has_password(text)):
            typed = (place for place, own in use.trace.parameters.items() if _is_typed(own) and own in text)
            place = next(typed, use.position) if is_whole else _place_of_password(use)
            if place.file in files:
                yield Problem(place, use.keys[-1] if use.keys else "", _ADVICE)
    for document in documents.values():
        yield from _unread(document, (), read)


def _has_secret_field(value: object) -> bool:
    if isinstance(value, dict):
        return any(
            (each and _NAMES_A_SECRET.search(fold(name).replace(" ", ""))) or _has_secret_field(each)
            for name, each in value.items()
        )
    return isinstance(value, list) and any(map(_has_secret_field, value))


def _path(use: Use) -> str:
    return ".".join([*map(fold, use.keys[:1]), *use.keys[1:]])


def _is_all_secret(keys: tuple[str, ...]) -> bool:
    """A database's url, and a table such as `headers`, are hidden because they may hold a secret."""
    return (
        bool(_MAY_NAME_A_SECRET.search(" ".join(keys).lower())) if keys[1:] else fold("".join(keys)) != "url"
    )


def _is_typed(text: str) -> bool:
    return bool(text.strip()) and OUTSIDE not in text


def _passwords(text: str) -> list[str]:
    return [each for found in _IN_AN_ADDRESS.finditer(text) if _is_typed(each := found[1] or found[2])]


def _has_password(text: str) -> bool:
    return bool(_passwords(text))


def _place_of_password(use: Use) -> Position:
    password = _passwords(use.trace.text)[0]
    return next((place for place, text in use.trace.parameters.items() if password in text), use.position)


def _unread(node: Node, keys: tuple[str, ...], read: Collection[Position]) -> Iterator[Problem]:
    """An unused asset, an overridden key or a called file's login travels too. Only its name can tell."""
    if isinstance(node, Items):
        for item in node.items:
            yield from _unread(item, keys, read)
    elif isinstance(node, Pairs):
        for key, value in (*node.pairs, *node.inherited):
            if keys or fold(key.text) != "tests":
                yield from _unread(value, (*keys, key.text), read)
    elif isinstance(node, Scalar) and keys and node.position not in read:
        text = Tracer().trace(node.text, Path(), Macros({}, {})).text
        is_named = _NAMES_A_SECRET.search(fold(keys[-1])) or "secrets" in keys[-2:]
        if (is_named and _is_typed(text)) or _has_password(text):
            yield Problem(node.position, keys[-1], _ADVICE)
