"""Follows the grammar through the records, and so checks their order."""

from __future__ import annotations

from collections.abc import Iterator

from dcnios.sidecar.records.errors import visible
from dcnios.sidecar.writing.errors import BadRecord, Unwritable
from dcnios.sidecar.writing.layouts import Body
from dcnios.sidecar.writing.proof import Proof
from dcnios.sidecar.writing.runs import RunText
from dcnios.sidecar.writing.source import Source
from dcnios.sidecar.writing.structure import Element, Link

_MAX_DEPTH = 64


class Walk:
    """`body` is what the surrounding message holds for an element, and `number` is that message's."""

    def __init__(self, source: Source, proof: Proof, runs: bool, alone: bool) -> None:
        self._source = source
        self._proof = proof
        self._runs = runs
        self._alone = alone
        self._tried: dict[Link, None] = {}

    def texts(self, start: Link) -> Iterator[str | RunText]:
        yield from self._occurrences(start, None, 0, 0)
        if self._source.peek() is not None:
            raise self._unexpected("the end of the document")

    def _occurrences(self, link: Link, body: Body | None, number: int, depth: int) -> Iterator[str | RunText]:
        if link.is_member and body is not None:
            for member in self._members(link, body, number):
                yield from self._element(link.element, member, number, depth)
            return
        count = 0
        while link.most is None or count < link.most:
            taken = self._source.taken
            # The reader sees only the first record of an assured run, and must still count enough of them.
            if link.most is None and (written := self._run(link, count + 1 >= link.least)):
                count += written.size
                yield written
                continue
            if not self._sees(link) and count >= link.least:
                return
            if link.path:
                yield from self._message(link, depth)
            else:
                yield from self._element(link.element, None, number, depth)
            count += 1
            if self._source.taken == taken and count >= link.least:
                return

    def _run(self, repeated: Link, may_assure: bool) -> RunText | None:
        """Writes many records at once, if they repeat one element or one alternative of a Choice."""
        link = self._repeating(repeated) if self._runs else None
        run = link.run() if link else None
        if not (link and run) or (body := link.body(self._source.peek())) is None:
            return None
        number = self._source.taken + 1
        taken = self._source.take_run(run, body, may_assure)
        if taken is None:
            return None
        self._proof.expect(link, number, taken[0])
        self._tried.clear()
        return taken[1]

    def _repeating(self, repeated: Link) -> Link | None:
        """The link that would take the next record, and any other with the same members."""
        if repeated.path or not repeated.element.is_choice:
            return repeated if repeated.path else None
        record = self._source.peek()
        for link in repeated.element.links:
            if any(opener.body(record) is not None for opener in link.openers):
                return link if link.path and link.most == 1 else None
        return None

    def _message(self, link: Link, depth: int) -> Iterator[str | RunText]:
        record = self._source.peek()
        if not link.takes(record):
            raise self._unexpected()
        line = self._source.take()
        self._tried.clear()
        self._proof.expect(link, self._source.taken, line)
        return self._element(link.element, link.body(record), self._source.taken, depth)

    def _element(
        self, element: Element, body: Body | None, number: int, depth: int
    ) -> Iterator[str | RunText]:
        if depth > _MAX_DEPTH:
            raise BadRecord(self._source.taken, "", f"its elements nest more than {_MAX_DEPTH} deep")
        if element.layout:
            try:
                yield element.layout.text(body or {})
            except Unwritable as error:
                raise BadRecord(number or self._source.taken + 1, error.field, str(error)) from None
        for link in self._chosen(element, body, number) if element.is_choice else element.links:
            yield from self._occurrences(link, body, number, depth + 1)

    def _chosen(self, choice: Element, body: Body | None, number: int) -> list[Link]:
        held = [link for link in choice.links if link.is_member and body and body.get(link.name)]
        if len(held) > 1:
            names = " and ".join(link.name for link in held)
            raise BadRecord(number, choice.name, f"expected one alternative, found {visible(names)}")
        if held:
            return held
        others = [link for link in choice.links if body is None or not link.is_member]
        for link in others:
            if self._sees(link):
                return [link]
        if any(link.least == 0 for link in choice.links):
            return []
        if not others:
            names = " or ".join(link.name for link in choice.links)
            raise BadRecord(number, choice.name, f"expected {visible(names)}, found none of them")
        # One with no message of its own may need none; otherwise the first one says what is missing.
        return [next((link for link in others if not link.openers), others[0])]

    def _members(self, link: Link, body: Body, number: int) -> list[Body]:
        try:
            members = link.members(body)
        except Unwritable as error:
            raise BadRecord(number, error.field, str(error)) from None
        if link.most is not None and len(members) > link.most:
            raise BadRecord(number, link.name, f"expected at most {link.most}, found {len(members)}")
        if len(members) < link.least:
            raise BadRecord(number, link.name, f"expected at least {link.least}, found {len(members)}")
        return members

    def _sees(self, link: Link) -> bool:
        record = self._source.peek()
        for opener in link.openers:
            if opener.takes(record):
                return True
            self._tried[opener] = None
        return False

    def _unexpected(self, *others: str) -> BadRecord:
        record, number = self._source.peek(), self._source.taken + 1
        for link in self._tried:
            if (body := link.body(record)) is not None and link.element.layout:
                try:
                    link.element.layout.check_readable(body)
                except Unwritable as error:
                    return BadRecord(number, error.field, str(error))
        found = next(iter(record)) if record else "the end of the records"
        names = (".".join(link.path) if link.path[0] == found else link.path[0] for link in self._tried)
        lacking = " without that branch" if any(link.path[0] == found for link in self._tried) else ""
        expected = " or ".join(dict.fromkeys([*names, *others]))
        if self._alone and record is None:
            message = f"this record alone is no whole document; expected {visible(expected)} after it"
            return BadRecord(number - 1, "", message)
        return BadRecord(number, "", visible(f"expected {expected}, found {found[:40]}{lacking}"))
