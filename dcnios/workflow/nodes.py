"""YAML as nodes that know their place and keep their text as it was typed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from dcnios.errors import InvalidFile, Position, Problem

LARGEST_FILE = 1 << 20
DEEPEST = 40
MOST_NODES = 200_000

_STANDARD_TAGS = "tag:yaml.org,2002:"
_QUOTE_IT = "Put a value in quotes if it starts with one of ! & * @ ` % { [, or holds ': ' or ' #'."


@dataclass(frozen=True)
class Scalar:
    position: Position
    text: str
    plain: bool

    @property
    def is_absent(self) -> bool:
        return self.plain and not self.text


@dataclass(frozen=True)
class Items:
    position: Position
    items: tuple["Node", ...]


@dataclass(frozen=True)
class Pairs:
    position: Position
    pairs: tuple[tuple[Scalar, "Node"], ...]
    inherited: tuple[tuple[Scalar, "Node"], ...] = ()
    """From YAML's `<<`. The earlier of two wins."""


Node = Scalar | Items | Pairs


def fold(name: str) -> str:
    return re.sub(r"[-_]", "", name.casefold())


def read_document(path: Path, shown_as: str) -> Node:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise _invalid(Position(shown_as), f"Cannot read it: {error.strerror}.") from None
    if len(content) > LARGEST_FILE:
        raise _invalid(Position(shown_as), f"A workflow file may have up to {LARGEST_FILE >> 20} MB.")
    return parse_document(content, shown_as)


def parse_document(content: bytes, file: str) -> Node:
    try:
        return _Composer(yaml.parse(content, yaml.BaseLoader), file).document()
    except yaml.reader.ReaderError as error:
        position = Position(file, content.count(b"\n", 0, error.position) + 1)
        raise _invalid(position, "This is not UTF-8 text. Save the file as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        raise _invalid(_position(file, error.problem_mark), _explain(error)) from None


def _explain(error: yaml.MarkedYAMLError) -> str:
    """Without PyYAML's excerpt of the line, which may hold a password."""
    problem = re.sub(r"'(?!<)[^']{3,}'", "this", error.problem or "")
    if "'\\t'" in problem:
        return "YAML does not allow a tab here. Use spaces."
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
            raise _invalid(
                filled[1].position, "A second YAML document starts here. A file holds one workflow."
            )
        if not filled:
            raise _invalid(Position(self._file), "The file is empty.")
        return filled[0]

    def _node(self, event: Any, depth: int) -> Node:
        position, count_before = _position(self._file, event.start_mark), self._count
        if depth > DEEPEST:
            raise _invalid(position, f"The file may nest up to {DEEPEST} levels deep.")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise _invalid(position, f"No anchor of this name ends before here. {_QUOTE_IT}")
            node, count = self._anchors[str(event.anchor)]
            self._spend(count, position)
            return node
        if event.tag and not event.tag.startswith(_STANDARD_TAGS):
            raise _invalid(position, f"YAML reads this as a tag. {_QUOTE_IT}")
        self._spend(1, position)
        if isinstance(event, yaml.ScalarEvent):
            if event.anchor and not event.value and not event.style:
                raise _invalid(position, f"YAML reads this as an anchor. {_QUOTE_IT}")
            node = Scalar(position, event.value, not event.style)
        else:
            children = []
            while not isinstance(child := next(self._events), yaml.CollectionEndEvent):
                children.append(self._node(child, depth + 1))
            is_list = isinstance(event, yaml.SequenceStartEvent)
            node = Items(position, tuple(children)) if is_list else _pairs(position, children)
        if event.anchor:
            self._anchors[event.anchor] = (node, self._count - count_before)
        return node

    def _spend(self, count: int, position: Position) -> None:
        self._count += count
        if self._count > MOST_NODES:
            raise _invalid(
                position, f"With its aliases filled in, a file may have up to {MOST_NODES:,} values."
            )


def _pairs(position: Position, children: list[Node]) -> Pairs:
    own: list[tuple[Scalar, Node]] = []
    inherited: list[tuple[Scalar, Node]] = []
    for key, value in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key, Scalar):
            raise _invalid(key.position, f"A key must be text. {_QUOTE_IT}")
        if key.text != "<<" or not key.plain:
            own.append((key, value))
            continue
        for merged in value.items if isinstance(value, Items) else [value]:
            if not isinstance(merged, Pairs):
                raise _invalid(key.position, "'<<' takes keys and values from an alias of a mapping.")
            inherited += merged.pairs + merged.inherited
    return Pairs(position, tuple(own), tuple(inherited))


def _position(file: str, mark: Any) -> Position:
    return Position(file, mark.line + 1, mark.column + 1) if mark else Position(file)


def _invalid(position: Position, message: str) -> InvalidFile:
    return InvalidFile([Problem(position, "", message)])
