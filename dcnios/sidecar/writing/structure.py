"""A grammar's elements and references, as a writer follows them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from dcnios.sidecar.writing.assurance import Assurance
from dcnios.sidecar.writing.errors import Unwritable
from dcnios.sidecar.writing.layouts import Body, Layout
from dcnios.sidecar.writing.runs import Run


class Element:
    def __init__(self, name: str, is_choice: bool, layout: Layout | None) -> None:
        self.name = name
        self.is_choice = is_choice
        self.layout = layout
        self.links: Sequence[Link] = ()

    def check_same(self, given: Body, read: Body) -> None:
        if self.layout:
            self.layout.check_same(given, read)
        for link in self.links:
            if link.is_member:
                ours, theirs = link.members(given), link.members(read)
                if len(ours) != len(theirs):
                    message = f"{len(ours)} of these would read back as {len(theirs)}"
                    raise Unwritable(message, f"{self.name}.{link.name}")
                for pair in zip(ours, theirs):
                    link.element.check_same(*pair)


class Link:
    def __init__(
        self,
        element: Element,
        name: str,
        least: int,
        most: int | None,
        path: Sequence[str],
        is_member: bool,
        is_ambiguous: bool,
    ) -> None:
        """`path` is the message type and branch, if it has a mapping. An ambiguous one shares them."""
        self.element = element
        self.name = name
        self.least = least
        self.most = most
        self.path = path
        self.is_member = is_member
        self.is_ambiguous = is_ambiguous
        self.openers: Sequence[Link] = ()
        """The links with a mapping that it can begin with."""
        self.assurance: Assurance | None = None
        self._run: Run | None = None

    def body(self, record: Any) -> Body | None:
        for name in self.path:
            record = record.get(name) if isinstance(record, dict) else None
        return record if isinstance(record, dict) else None

    def takes(self, record: object) -> bool:
        body = self.body(record)
        if body is None or not self.is_ambiguous:
            return body is not None
        try:
            if self.element.layout:
                self.element.layout.check_readable(body)
        except Unwritable:
            return False
        return bool(self.element.layout) or any(link.name in body for link in self.element.links)

    def members(self, body: Body) -> list[Body]:
        found = body.get(self.name)
        items = [] if found is None else [found] if self.most == 1 else found
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise Unwritable(f"expected {'an object' if self.most == 1 else 'a list of objects'}", self.name)
        return items

    def run(self) -> Run | None:
        """None unless its records can be written many at a time."""
        layout = self.element.layout
        if not self._run and layout and layout.has_columns and not (self.element.links or self.is_ambiguous):
            self._run = Run(tuple(self.path), layout, self.assurance)
        return self._run
