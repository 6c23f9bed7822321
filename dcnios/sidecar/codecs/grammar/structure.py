"""These classes describe a grammar's records and references, for the checks that a generated writer calls."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from dcnios.sidecar.codecs.base import Path, Record
from dcnios.sidecar.codecs.errors import quoted
from dcnios.sidecar.codecs.grammar.write_fields import UNKNOWN, FieldWriter, HasDoubt
from dcnios.sidecar.types.exact_json import ValidationError, decode, shown

Body = dict[str, Any]
WRITTEN: Any = None
"""A body that was written ahead has no fields. This key has its text."""
SOURCE: Any = 0
"""This key has the record or JSON line that it was written from. A link stands in place of its type."""
_ONLY_OBJECTS = {dict}.issuperset
Match = Callable[[str], object]


def source_of(body: Body) -> Any:
    """Return the record that a body was written from."""
    return decode(body[SOURCE]).popitem() if type(body[SOURCE]) is str else body[SOURCE]


@dataclass(eq=False)
class RecordLayout:
    """This is a record of the grammar. `line` is the generated function that returns its text.

    Whatever follows a text, reading takes it for this record if `sure_start` matches it, and cannot unless
    `possible_start` does. `start` is the detection for Python, and as the grammar gives it. `tag` is a
    pattern that matches the first field and one of its followers, unless the line cannot have that start.
    """

    states: tuple[str, ...]
    sure_start: str
    possible_start: str
    line: Any = None
    fields: Sequence[FieldWriter] = ()
    is_list: bool = False
    start: tuple[str, str] | None = None
    tag: tuple[str, tuple[str, ...]] | None = None

    def __post_init__(self) -> None:
        self.checks: dict[tuple[str, tuple[ElementLink, ...]], Match] = {}
        self.starts = re.compile(self.start[0] if self.start else "").match
        self._fitted: tuple[Body | None, bool] = (None, False)
        self.required = {each.name for each in self.fields if not each.is_optional}

    def check_after(self, state: str, declined: tuple[ElementLink, ...]) -> Match:
        """Return a test that reading takes a text for this record, and for none that it looks for first."""
        rivals = dict.fromkeys(each for link in declined for each in link.first if state in each.states)
        pattern = "".join(f"(?!{rival.possible_start})" for rival in rivals)
        check = re.compile(pattern + self.sure_start if state in self.states else "(?!)").match
        return self.checks.setdefault((state, declined), check)

    def cells(self, body: Body) -> Iterator[tuple[FieldWriter, object]]:
        for each in self.fields:
            value: Any = body.get(each.name, each.constant)
            if each.is_list and each.is_optional and value is None and not self.is_list:
                continue
            if each.is_list and not isinstance(value, list):
                raise each.fault(f"expected a list, found {shown(value)}")
            if each.name not in body and not each.is_optional:
                raise each.fault("the record lacks this field")
            yield from ((each, item) for item in (value if each.is_list else [value]))

    def check_writable(self, body: Body) -> None:
        """Raise the first fault in a field. Generated code calls this when it meets one."""
        for each, value in self.cells(body):
            each.text(value)

    def recognizable(self, document: HasDoubt, body: Body, line: str, first: str, is_alone: bool) -> str:
        """Quote the first field if reading would otherwise take the line for a blank or another record."""
        if self.starts(line) and not (is_alone and not first and (self.is_list or not self.start)):
            return line
        for first_field, value in self.cells(body):
            enclosed = first_field.enclosed(value) + line[len(first) :]
            document.in_doubt = True
            return enclosed if self.starts(enclosed) else line
        return line

    def check_readable(self, body: Body) -> None:
        """Raise ValidationError for the usual causes of a record that does not read back."""
        line = self.line(HasDoubt(), body)
        for each, value in self.cells(body):
            each.check_readable(value)
        if self.start and not self.starts(line):
            message = f"expected a record whose start matches {quoted(self.start[1])}, found {quoted(line)}"
            raise self.fields[0].fault(message) if self.fields else ValidationError(message)

    def fits(self, body: Body) -> bool:
        """Say whether a body is for this record, when others share its mapping. The last answer is kept."""
        if (fitted := self._fitted)[0] is not body:
            fitted = self._fitted = body, self._fits(body)
        return fitted[1]

    def may_fit(self, body: Body) -> bool:
        """Say whether the keys and the first value leave it open that a body fits."""
        if self.tag and type(tag := body.get(self.fields[0].name)) is str:
            with suppress(ValidationError):
                text, (pattern, followers) = self.fields[0].text(tag), self.tag
                if not any(re.match(pattern, text + each + UNKNOWN) for each in followers):
                    return False
        return self.is_list or self.required <= body.keys()

    def _fits(self, body: Body) -> bool:
        if not (self.is_list or self.required <= body.keys()):
            return False
        try:
            scratch = HasDoubt()
            if not self.starts(self.line(scratch, body)):
                return False
            if scratch.in_doubt:
                self.check_readable(body)
        except ValidationError:
            return False
        return True

    def check_same(self, given: Body, read: Body) -> None:
        for each in self.fields:
            ours, theirs = given.get(each.name), read.get(each.name)
            if each.is_list and not isinstance(theirs or [], list):
                raise each.fault(f"a list would read back as {shown(theirs)}")
            if each.is_list and len(ours or ()) != len(theirs or ()):
                raise each.fault(
                    f"a list of {len(ours or ())} would read back as a list of {len(theirs or ())}"
                )
            for pair in zip(ours or (), theirs or ()) if each.is_list else [(ours, theirs)]:
                each.check_same(*pair)


@dataclass(eq=False)
class ElementLink:
    """This is a reference to an element. With a mapping it has a `path`, which other elements may share.

    `first` are the records that it can begin with, and `openers` the links with a mapping that it can.
    """

    name: str
    element: str
    layout: RecordLayout | None
    first: Sequence[RecordLayout]
    least: int
    most: int | None
    path: Path
    is_member: bool
    is_shared: bool
    links: Sequence[ElementLink] = field(default=(), repr=False)
    openers: Sequence[ElementLink] = field(default=(), repr=False)
    convert: Any = None
    """This generated function returns the text of each JSON line, or None for an unusual spelling."""
    after: tuple[ElementLink, ...] = field(default=(), repr=False)
    """Reading may look for these in vain at the end of such a text."""

    def body(self, record: Record) -> Body | None:
        body: Any = record[1] if record[0] == self.path[0] else None
        for name in self.path[1:]:
            body = body.get(name) if isinstance(body, dict) else None
        return body if isinstance(body, dict) else None

    def takes(self, record: Record) -> bool:
        body = self.body(record)
        if body is None or not self.is_shared:
            return body is not None
        return self.layout.fits(body) if self.layout else any(link.name in body for link in self.links)

    def members(self, body: Body) -> list[Body]:
        """Return what a message holds for this reference."""
        found = body.get(self.name)
        items = [] if found is None else [found] if self.most == 1 else found
        if type(items) is not list or not _ONLY_OBJECTS(map(type, items)):
            raise ValidationError(
                f"expected {'an object' if self.most == 1 else 'a list of objects'}", self.name
            )
        if self.most is not None and len(items) > self.most:
            raise ValidationError(f"expected at most {self.most}, found {len(items)}", self.name)
        return items

    def check_readable(self, body: Body) -> None:
        if self.layout:
            self.layout.check_readable(body)
        for link in self.links:
            for member in link.members(body) if link.is_member else ():
                link.check_readable(member)

    def check_same(self, given: Body, read: Body) -> None:
        if self.layout:
            self.layout.check_same(given, read)
        for link in self.links:
            if link.is_member:
                ours, theirs = link.members(given), link.members(read)
                if len(ours) != len(theirs):
                    message = f"{len(ours)} of these would read back as {len(theirs)}"
                    raise ValidationError(message, self.element, link.name)
                for pair in zip(ours, theirs):
                    link.check_same(*pair)
