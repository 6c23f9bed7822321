"""The keys that a file gives for a step, as text, so that `plan` can tell old from new."""

from collections.abc import Iterator, Mapping, Sequence
from hashlib import file_digest
from pathlib import Path
from typing import Any

from dcnios.flow.outline import Key
from dcnios.flow.text import Secret
from dcnios.nodes import Items, Node, Pairs, Scalar, fold
from dcnios.workflow.fields import Field, FormatName, Section, Table, Values
from dcnios.workflow.reading import Reading

Keys = Iterator[tuple[str, Key]]

_TOLD_OTHERWISE = ("alterations", "action", "extends")


def keys_of(node: Node, fields: Sequence[Field], values: Values, reading: Reading, prefix: str = "") -> Keys:
    """For keys that were read without a mistake."""
    by_key = {fold(name): field for field in fields for name in (field.name, *field.aliases)}
    for key, child in reading.pairs(node, "", lambda name: by_key[fold(name)].name):
        field = by_key[fold(key.text)]
        if field.name in values.positions and (prefix or field.name not in _TOLD_OTHERWISE):
            yield from _of_field(prefix + field.name, child, field, values[field.name], reading)


def _of_field(path: str, node: Node, field: Field, value: Any, reading: Reading) -> Keys:
    if field.names_file or isinstance(field, FormatName):
        name = _text(node, reading)
        file = reading.own_file(node) if field.names_file else reading.format_files.get(name)
        yield path, Key(f"{name} (content {_digest(file)})" if file else name, False, node.position)
    elif isinstance(field, Section) and isinstance(value, Values):
        yield from keys_of(node, field.fields, value, reading, f"{path}.")
    else:
        yield from _leaves(path, node, _holds_secret(field) or isinstance(value, Secret), reading)


def _holds_secret(field: Field) -> bool:
    inner = field.fields if isinstance(field, Section) else [field.each] if isinstance(field, Table) else ()
    return field.secret or any(map(_holds_secret, inner))


def _leaves(path: str, node: Node, is_secret: bool, reading: Reading) -> Keys:
    if isinstance(node, Items):
        for number, item in enumerate(node.items, 1):
            yield from _leaves(f"{path}[{number}]", item, is_secret, reading)
    elif isinstance(node, Pairs):
        for key, child in reading.pairs(node, ""):
            yield from _leaves(f"{path}.{key.text}", child, is_secret, reading)
    else:
        yield path, Key(_text(node, reading), is_secret, node.position)


def _text(node: Node, reading: Reading) -> str:
    return reading.filled.get(node.position, node.text) if isinstance(node, Scalar) else ""


def _digest(file: Path) -> str:
    try:
        with file.open("rb") as content:
            return file_digest(content, "sha256").hexdigest()[:8]
    except OSError:
        return "unknown"


def under(prefix: str, keys: Mapping[str, Key]) -> dict[str, Key]:
    return {f"{prefix}.{path}": key for path, key in keys.items() if path != "name"}
