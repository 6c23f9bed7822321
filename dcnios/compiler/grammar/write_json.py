"""This module generates the function that takes a message's usual JSON lines apart with one pattern.

It gives each line's body, in which every record of the grammar is written already.
"""

import json
import re

from dcnios.compiler.grammar.model import Element, RecordElement, Reference
from dcnios.compiler.grammar.structure import Structure
from dcnios.compiler.grammar.write_patterns import json_array
from dcnios.compiler.grammar.write_records import RecordWriter
from dcnios.compiler.module import Module, constant
from dcnios.sidecar.codecs.grammar.structure import WRITTEN

_MOST_ELEMENTS = 40
_MEMBER_END = r'(?:, ?(?=")|(?=\}))'


class Conversion:
    def __init__(self, module: Module, structure: Structure, writers: dict[str, RecordWriter]) -> None:
        self._module, self._structure, self._writers = module, structure, writers
        self._elements = self._groups = 0

    def define(self, reference: Reference) -> str | None:
        """Return the function's name. A message that recurs, or has a record without parts, gets none."""
        mapping, names = self._structure.mapping(reference), list[str]()
        element = self._structure.grammar.elements[reference.element]
        assert mapping
        try:
            pattern, body = self._body(element, names)
        except LookupError:
            return None
        # A message of one record is given as its text, since most of those need no body.
        if not any(map(self._structure.is_member, element.references)):
            body = body.removeprefix(f"{{{constant(WRITTEN)}: ").removesuffix("}")
        path = (mapping.message, *mapping.path)
        line = "".join(rf"\{{{_key(name)}" for name in path) + pattern + r"\}" * len(path)
        # The last alternative takes any other line, so that none is skipped.
        split = self._module.matcher(rf"{line}\r?\n|(.*\n)", "split")
        rows = f"zip(*[iter({split}(block))] * {len(names) + 2})"
        bodies = f"[None if other else {body} for _, {', '.join(names)}, other in {rows}]"
        return self._module.define(f"convert {reference.element}", f"lambda document, block: {bodies}")

    def _body(self, element: Element, names: list[str]) -> tuple[str, str]:
        """Return an object's pattern and its expression, and add the variables of its groups to `names`."""
        self._elements += 1
        if self._elements > _MOST_ELEMENTS:
            raise LookupError
        members, entries = [], []
        if isinstance(element, RecordElement):
            if not element.parts:
                raise LookupError
            function, patterns = self._writers[element.name].from_json
            keys = (_key(part.name) for part in element.parts)
            members.append(", ?".join(map(str.__add__, keys, patterns)))
            arguments = ", ".join(self._group(names) for _ in patterns)
            entries.append(f"{constant(WRITTEN)}: {function}(document, {arguments})")
        inner = [each for each in element.references if self._structure.is_member(each)]
        if not (members or inner):
            raise LookupError
        if members and inner:
            members[0] += _MEMBER_END
        for each in inner:
            pattern, value = self._member(each, names)
            members.append(f"(?:{_key(each.name)}{pattern}{_MEMBER_END}|)")
            entries.append(f"{constant(each.name)}: {value}")
        # An empty object is no alternative of a Choice, so it must not get a body with entries.
        opening = r"\{" if isinstance(element, RecordElement) else r'\{(?=")'
        return opening + "".join(members) + r"\}", f"{{{', '.join(entries)}}}"

    def _member(self, reference: Reference, names: list[str]) -> tuple[str, str]:
        element, found = self._structure.grammar.elements[reference.element], self._group(names)
        if reference.most == 1:
            pattern, body = self._body(element, names)
            return f"(){pattern}", f"None if {found} is None else {body}"
        pattern, body = self._body(element, own := list[str]())
        matches = f"{self._module.matcher(pattern, 'finditer')}({found} or '')"
        groups = f"map({self._module.library('re', 'Match')}.groups, {matches})"
        return json_array(pattern), f"[{body} for {', '.join(own)}, in {groups}]"

    def _group(self, names: list[str]) -> str:
        self._groups += 1
        names.append(f"g{self._groups}")
        return names[-1]


def _key(name: str) -> str:
    return re.escape(json.dumps(name, ensure_ascii=False) + ":") + " ?"
