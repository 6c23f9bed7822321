"""This module writes records' lines before the writer follows the grammar, where that is quicker.

Usual JSON lines need not be decoded then, and a record whose mapping is shared is written only once.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import repeat
from typing import TYPE_CHECKING, Any

from dcnios.sidecar.codecs.base import Batch, EncodeError, Read, Record
from dcnios.sidecar.codecs.grammar.structure import SOURCE, WRITTEN, ElementLink
from dcnios.sidecar.codecs.grammar.write_fields import HasDoubt
from dcnios.sidecar.codecs.json_shapes import ShapeReader
from dcnios.sidecar.codecs.records import blocks_of_lines, decode_records
from dcnios.sidecar.host.messages import Park
from dcnios.sidecar.types.exact_json import ValidationError, encode

if TYPE_CHECKING:
    from dcnios.sidecar.codecs.grammar.document import OutputDocument

# After a block with another spelling, this many are decoded without an attempt.
_PAUSE = 8
_MOST_STARTS = 256


def batches_of_json(read: Read, links: Sequence[ElementLink], document: OutputDocument) -> Iterator[Batch]:
    """Yield the records, some with their text written already. Blocks that only repeat are added here."""
    shapes, forerunner, resume = ShapeReader(0), Forerunner(links), 0
    for number, block in enumerate(blocks_of_lines(read)):
        batch = None
        if number >= resume:
            try:
                text = block.decode()
                with document.guard():
                    batch = forerunner.add_or_pair(text, document)
            except (ValueError, LookupError, ValidationError, Park):
                # The first block may differ only by its header.
                resume = number and number + _PAUSE
        if batch is None:
            yield from forerunner.batches(decode_records(block, document.before, shapes), document)
        elif batch:
            yield batch


def interleaved(groups: dict[Any, list[Any]], order: Sequence[object]) -> list[Any]:
    """Take the next item of each group that `order` names."""
    if len(groups) == 1:
        return next(iter(groups.values()))
    items = {key: iter(group) for key, group in groups.items()}
    return list(map(next, map(items.__getitem__, order)))


class Forerunner:
    """A record's start says which link it is for: its type, and its first value if links share that type."""

    def __init__(self, links: Sequence[ElementLink]) -> None:
        self._by_type: dict[str, list[ElementLink]] = defaultdict(list)
        for link in {(link.path, link.element): link for link in reversed(links) if link.path}.values():
            self._by_type[link.path[0]].append(link)
        self._by_start = {
            "{" + encode(name): only for name, (only, *others) in self._by_type.items() if not others
        }
        self._is_shared = len(self._by_start) < len(self._by_type)

        self._by_keys: dict[tuple[Any, ...], ElementLink | None] = {}

    def batches(self, batches: Iterable[Batch], document: OutputDocument) -> Iterator[Batch]:
        """Add the batches that only repeat, and yield the others."""
        for batch in batches:
            with suppress(ValidationError, EncodeError), document.guard():
                if self._add_if_run(batch, document):
                    continue
            if self._is_shared:
                with suppress(Park), document.guard():
                    batch = list(map(self._written, batch))
            yield batch

    def _add_if_run(self, batch: Batch, document: OutputDocument) -> bool:
        """Write a batch of single lines that are free to repeat. Any other must follow the grammar."""
        if document.in_doubt or not (batch and document.repeating):
            return False
        names, groups, probe = [name for name, _ in batch], {}, HasDoubt()
        for name, bodies in _grouped(names, [body for _, body in batch]).items():
            link, *others = self._by_type.get(name, [None])
            if others or not link or link not in document.repeating or not link.layout or link.links:
                return False
            for key in link.path[1:]:
                bodies = [body.get(key) if type(body) is dict else None for body in bodies]
            if set(map(type, bodies)) != {dict}:
                return False
            groups[name] = link, list(map(link.layout.line, repeat(probe), bodies))
        return not probe.in_doubt and document.add_run(groups, names)

    def _written(self, record: Record) -> Any:
        """Return the record with its line, if it is one line and its link is beyond doubt."""
        links = self._by_type.get(record[0], [])
        body = links[0].body(record) if len(links) > 1 else None
        if not body or type(tag := next(iter(body.values()))) is not str:
            return record
        start: tuple[str, ...] = (record[0], tag, *body)
        if start not in self._by_keys and len(self._by_keys) < _MOST_STARTS:
            is_plain = all(each.path == links[0].path and not each.links for each in links)
            self._by_keys[start] = self._only_link(record) if is_plain else None
        if (link := self._by_keys.get(start)) and link.layout:
            try:
                line = link.layout.line(scratch := HasDoubt(), body)
            except ValidationError:
                return record
            if link.layout.starts(line) and not scratch.in_doubt:
                return link, {WRITTEN: line, SOURCE: record}
        return record

    def add_or_pair(self, text: str, document: OutputDocument) -> Batch:
        """Add JSON lines that only repeat. Otherwise pair each text with its link, and decode the others."""
        tried, *others = document.repeating or [None]
        texts: list[Any] = []
        if tried and not (others or tried.is_shared):
            texts = _converted(tried, text)
            if document.add_run({"": (tried, texts)}):
                return []
        lines = text[:-1].split("\n")
        starts = [line.partition(":")[0] for line in lines]
        if self._is_shared:
            known = self._by_start
            starts = [name if name in known else line.partition(",")[0] for name, line in zip(starts, lines)]
        sources, groups = _grouped(starts, lines), {}
        for start, group in sources.items():
            link = self._by_start.get(start) or self._learn(start, group[0])
            is_done = link is tried and len(group) == len(texts)
            found = texts if is_done else _converted(link, "\n".join(group) + "\n")
            if found.count(None) > 2 + len(found) // 2:
                raise LookupError
            groups[start] = link, found
        if document.add_run(groups, starts):
            return []
        records = {
            start: [
                _decoded(line) if each is None else (link, {WRITTEN: each, SOURCE: line})
                for each, line in zip(found, sources[start])
            ]
            for start, (link, found) in groups.items()
        }
        return interleaved(records, starts)

    def _learn(self, start: str, line: str) -> ElementLink:
        link = self._only_link(_decoded(line)) if len(self._by_start) < _MOST_STARTS else None
        # The link was chosen for this line's keys, so they must be those of its pattern.
        if not (self._is_shared and link and _converted(link, line + "\n")[0]):
            raise LookupError
        return self._by_start.setdefault(start, link)

    def _only_link(self, record: Record) -> ElementLink | None:
        """Find the only link that can take a record with these keys and this first value."""
        taking = []
        for link in self._by_type.get(record[0], ()):
            if (body := link.body(record)) is not None:
                # A line's start ends at the first comma.
                first = {key: value for key, value in [*body.items()][:1] if "," not in f"{key}{value}"}
                if not (link.is_shared and link.layout) or link.layout.may_fit(dict.fromkeys(body) | first):
                    taking.append(link)
        return taking[0] if len(taking) == 1 else None


def _grouped(keys: list[str], items: list[Any]) -> dict[str, list[Any]]:
    if keys.count(keys[0]) == len(keys):
        return {keys[0]: items}
    groups = defaultdict(list)
    for key, item in zip(keys, items):
        groups[key].append(item)
    return groups


def _converted(link: ElementLink, text: str) -> list[Any]:
    """Return what the link's `convert` does. Raise LookupError unless all is sure to read back."""
    scratch = HasDoubt()
    texts: list[Any] = link.convert(scratch, text) if link.convert else [None] * text.count("\n")
    if link.is_shared and link.layout:
        scratch.in_doubt |= not all(map(link.layout.starts, [each for each in texts if each is not None]))
    if scratch.in_doubt:
        raise LookupError
    return texts


def _decoded(line: str) -> Any:
    ((record,),) = decode_records(line.encode(), 0)
    return record
