"""This module reads a YAML file into nodes, and explains its syntax errors."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from dcnios.config.nodes import CHARACTERS_PER_NODE, MOST_NODES, NOT_IN_A_FLOW, Items, Node, Pairs, Scalar
from dcnios.errors import Position, invalid_file

LARGEST_FILE = 1 << 20
DEEPEST = 40

_NO_BREAK_SPACE = re.compile(rb"(?m)^[ \w-]*:?\xc2\xa0")
_STANDARD_TAGS = "tag:yaml.org,2002:"
_QUOTE_IT = "Put a value in quotes if it starts with one of ! & * @ ` % { [, or holds ': ' or ' #'."


def read_document(path: Path, shown_as: str) -> Node:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise invalid_file(Position(shown_as), f"Cannot read it: {error.strerror}.") from None
    if len(content) > LARGEST_FILE:
        raise invalid_file(Position(shown_as), f"A workflow file may have up to {LARGEST_FILE >> 20} MB.")
    return parse_document(content, shown_as)


def parse_document(content: bytes, file: str) -> Node:
    # libyaml is many times as fast, and PyYAML's own parser says more exactly what is wrong.
    if yaml.__with_libyaml__:
        with suppress(yaml.YAMLError, ValueError):
            return _Composer(yaml.parse(content, yaml.CBaseLoader), file).document()
    try:
        return _Composer(yaml.parse(content, yaml.BaseLoader), file).document()
    except yaml.reader.ReaderError as error:
        if error.encoding == "unicode":
            line = content.decode(errors="replace").count("\n", 0, error.position) + 1
            message = f"YAML does not allow the control character U+{error.character:04X}. Remove it."
            raise invalid_file(Position(file, line), message) from None
        position = Position(file, content.count(b"\n", 0, error.position) + 1)
        raise invalid_file(position, "This is not UTF-8 text. Save the file as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        if pasted := _NO_BREAK_SPACE.search(content):
            position = Position(file, content.count(b"\n", 0, pasted.start()) + 1)
            raise invalid_file(position, "This line has a no-break space. Type an ordinary one.") from None
        raise invalid_file(_position(file, error.problem_mark), _explain(error)) from None
    except (ValueError, OverflowError):  # PyYAML raises these for a number that is out of range.
        raise invalid_file(
            Position(file), "Not valid YAML: a \\U escape or %YAML line is out of range."
        ) from None


def _explain(error: yaml.MarkedYAMLError) -> str:
    """Explain an error without the text that PyYAML quotes, which may be part of a password."""
    problem = error.problem or ""
    if "'\\t'" in problem:
        return "YAML does not allow a tab here. Use spaces."
    if "tag" in f"{error.context} {problem}":
        return f"YAML reads this as a tag. {_QUOTE_IT}"
    problem = re.sub(r", but (found|got) .*", "", re.sub(r"character ['\"].*['\"]", "a character", problem))
    if "escape" in problem:
        return "Between double quotes, a backslash starts an escape. Use single quotes."
    if "quoted" in (error.context or "") and error.context_mark:
        return f"The quote that opens on line {error.context_mark.line + 1} is never closed."
    if "flow" in (error.context or ""):
        return f"Not valid YAML: {problem}. Inside {{…}} and […], a value with a macro needs quotes."
    return f"Not valid YAML: {problem}. Check the indentation. {_QUOTE_IT}"


class _Composer:
    def __init__(self, events: Iterator[Any], file: str) -> None:
        self._events = events
        self._file = file
        self._anchors: dict[str, tuple[Node, int]] = {}
        self._count = 0

    def document(self) -> Node:
        documents = []
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                documents.append(self._node(next(self._events), 0))
        filled = [node for node in documents if not (isinstance(node, Scalar) and node.is_absent)]
        if len(filled) > 1:
            raise invalid_file(
                filled[1].position, "A second YAML document starts here. A file holds only one."
            )
        if not filled:
            raise invalid_file(Position(self._file), "The file is empty.")
        return filled[0]

    def _node(self, event: Any, depth: int) -> Node:
        position, count_before = _position(self._file, event.start_mark), self._count
        if depth > DEEPEST:
            raise invalid_file(position, f"The file may nest up to {DEEPEST} levels deep.")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise invalid_file(position, f"This alias has no complete anchor above it. {_QUOTE_IT}")
            node, count = self._anchors[str(event.anchor)]
            self._spend(count, position)
            return node
        if event.tag and not event.tag.startswith(_STANDARD_TAGS):
            raise invalid_file(position, f"YAML reads this as a tag. {_QUOTE_IT}")
        self._spend(1, position)
        if isinstance(event, yaml.ScalarEvent):
            self._spend(len(event.value) // CHARACTERS_PER_NODE, position)
            if event.anchor and not event.value and not event.style:
                raise invalid_file(position, f"YAML reads this as an anchor. {_QUOTE_IT}")
            node = Scalar(position, event.value, not event.style)
        else:
            children = []
            while not isinstance(child := next(self._events), yaml.CollectionEndEvent):
                children.append(self._node(child, depth + 1))
            is_list = isinstance(event, yaml.SequenceStartEvent)
            node = (
                Items(position, tuple(children)) if is_list else _pairs(position, children, event.flow_style)
            )
        if event.anchor:
            self._anchors[event.anchor] = (node, self._count - count_before)
        return node

    def _spend(self, count: int, position: Position) -> None:
        self._count += count
        if self._count > MOST_NODES:
            limit = f"{MOST_NODES:,} values or {MOST_NODES * CHARACTERS_PER_NODE // 10**6} MB"
            raise invalid_file(position, f"With its aliases filled in, a file may have up to {limit}.")


def _pairs(position: Position, children: list[Node], in_braces: bool) -> Pairs:
    own: list[tuple[Scalar, Node]] = []
    inherited: list[tuple[Scalar, Node]] = []
    for key, value in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key, Scalar):
            raise invalid_file(key.position, f"A key must be text. {_QUOTE_IT}")
        if NOT_IN_A_FLOW.search(key.text):
            raise invalid_file(key.position, "This key holds a control character.")
        if in_braces and isinstance(value, Scalar) and value.is_absent:
            # Reporting it as an unknown key would print what may be part of a password.
            advice = "Inside {…}, put a space after each colon, and quotes around a value with a comma."
            raise invalid_file(key.position, f"YAML reads this as a key without a value. {advice}")
        if key.text != "<<" or not key.plain:
            own.append((key, value))
            continue
        for merged in value.items if isinstance(value, Items) else [value]:
            if not isinstance(merged, Pairs):
                raise invalid_file(key.position, "'<<' takes keys and values from an alias of a mapping.")
            inherited += merged.pairs + merged.inherited
    return Pairs(position, tuple(own), tuple(inherited))


def _position(file: str, mark: Any) -> Position:
    return Position(file, mark.line + 1, mark.column + 1) if mark else Position(file)
