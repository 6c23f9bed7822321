"""This module generates the function that turns a message's usual JSON lines into text, with one pattern."""

import json
import re
from collections.abc import Callable, Iterable

from dcnios.compiler.grammar.model import Element, RecordElement, Reference, is_choice
from dcnios.compiler.grammar.structure import Structure
from dcnios.compiler.grammar.write_patterns import json_array
from dcnios.compiler.grammar.write_records import RecordWriter
from dcnios.compiler.module import Module, constant
from dcnios.sidecar.codecs.grammar.write_fields import UNKNOWN

MAX_DEPTH = 8
_MOST_ELEMENTS = 60
_MEMBER_END = r'(?:, ?(?=")|(?=\}))'

Declined = list[Reference]
"""These are all the references that reading may look for in vain at one place."""


class Conversion:
    """`check` gives the test of a record's start after some declined references.

    The pattern takes only members that are in order and of the right number. The writer follows the grammar
    for any other message, and words the errors.
    """

    def __init__(
        self,
        module: Module,
        structure: Structure,
        writers: dict[str, RecordWriter],
        check: Callable[[str, Iterable[Reference]], str],
    ) -> None:
        self._module, self._structure, self._writers, self._check = module, structure, writers, check
        self._elements = structure.grammar.elements
        self._groups = 0

    def define(self, reference: Reference) -> str | None:
        """Return the function's name, unless the message is too intricate for one."""
        structure, element = self._structure, self._elements[reference.element]
        mapping, names = structure.mapping(reference), list[str]()
        assert mapping
        if any(map(structure.is_member, element.references)):
            has_states = any(record.actions for record in structure.records())
            if has_states or len(structure.first_records(element.name)) != 1:
                return None
            if self._size(element, 0) > _MOST_ELEMENTS:
                return None
        elif element.name not in self._writers or not getattr(element, "parts", ()):
            return None
        pattern, text = self._object(element, names, None)
        path = (mapping.message, *mapping.path)
        line = "".join(rf"\{{{_key(name)}" for name in path) + pattern + r"\}" * len(path)
        # The last alternative takes any other line, so that none is skipped.
        split = self._module.matcher(rf"{line}\r?\n|(.*\n)", "split")
        rows = f"zip(*[iter({split}(block))] * {len(names) + 2})"
        texts = f"[None if other else {text} for _, {', '.join(names)}, other in {rows}]"
        return self._module.define(f"convert {element.name}", f"lambda document, block: {texts}")

    def declined_after(self, element: Element) -> Declined:
        declined: Declined = []
        for each in self._members(element):
            declined = self._after(each) + (declined if is_choice(element) or not each.least else [])
        return declined

    def _after(self, reference: Reference) -> Declined:
        inner = self.declined_after(self._elements[reference.element])
        return inner if reference.least == reference.most else [*inner, reference]

    def _members(self, element: Element) -> list[Reference]:
        return list(filter(self._structure.is_member, element.references))

    def _size(self, element: Element, depth: int) -> int:
        """Count the elements within it. One that may give no text, or gives other messages, is too many."""
        structure, size = self._structure, 1
        is_written = not isinstance(element, RecordElement) or (
            element.parts and element.name in self._writers
        )
        if depth > MAX_DEPTH or not is_written or structure.can_be_empty(element.name):
            return _MOST_ELEMENTS + 1
        for each in element.references:
            if size <= _MOST_ELEMENTS:
                is_plain = structure.is_member(each) and each.most != 0
                size += self._size(self._elements[each.element], depth + 1) if is_plain else _MOST_ELEMENTS
        return size

    def _object(self, element: Element, names: list[str], declined: Declined | None) -> tuple[str, str]:
        """Return a pattern and the expression for its text, and add the variables of its groups to `names`.

        Nothing is `declined` before the message's first record, whose start the document checks.
        """
        patterns, texts, members = [], [], self._members(element)
        if isinstance(element, RecordElement):
            function, values = self._writers[element.name].from_json
            fields = (_key(part.name) + value for part, value in zip(element.parts, values, strict=True))
            patterns.append(", ?".join(fields) + _MEMBER_END * bool(members))
            text = f"{function}(document, {', '.join(self._group(names) for _ in values)})"
            if declined is not None:
                check, doubt = self._check(element.name, declined), "document.doubt()"
                text = f"(t if {check}(t := {text}) or {check}(t + {constant(UNKNOWN)}) else {doubt})"
            texts.append(text)
            declined = []
        for each in members:
            pattern, text = self._member(each, names, declined)
            patterns.append(f"(?:{_key(each.name)}{pattern}{_MEMBER_END}{'|' * (not each.least)})")
            texts.append(text)
            if is_choice(element):
                declined = [*(declined or ()), each]
            else:
                declined = self._after(each) + ([] if each.least else declined or [])
        inner = f"(?:{'|'.join(patterns)})" if is_choice(element) else "".join(patterns)
        return rf"\{{{inner}\}}", " + ".join(texts)

    def _member(self, reference: Reference, names: list[str], declined: Declined | None) -> tuple[str, str]:
        element, found = self._elements[reference.element], self._group(names)
        if reference.most == 1:
            pattern, text = self._object(element, names, declined)
            return f"(){pattern}", f"('' if {found} is None else {text})"
        own = list[str]()
        pattern, text = self._object(element, own, [*(declined or ()), *self.declined_after(element)])
        matches = f"{self._module.matcher(pattern, 'finditer')}({found} or '')"
        groups = f"map({self._module.library('re', 'Match')}.groups, {matches})"
        texts = f"[{text} for {', '.join(own)}, in {groups}]"
        return json_array(pattern, reference.least, reference.most), f"''.join({texts})"

    def _group(self, names: list[str]) -> str:
        self._groups += 1
        names.append(f"g{self._groups}")
        return names[-1]


def _key(name: str) -> str:
    return re.escape(json.dumps(name, ensure_ascii=False) + ":") + " ?"
