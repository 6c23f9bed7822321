"""This module generates a grammar's writer.

Each element with references gets a function, in which the next record decides which reference to follow.
"""

import functools
from collections import defaultdict
from collections.abc import Iterable

from dcnios.compiler.grammar.model import (
    MAX_ELEMENT_NESTING,
    MAX_RECORD_SECONDS,
    Element,
    Grammar,
    Mapping,
    RecordElement,
    Reference,
    is_choice,
)
from dcnios.compiler.grammar.read_output import ValueOutput
from dcnios.compiler.grammar.read_patterns import patterns_of
from dcnios.compiler.grammar.reader import ReaderGenerator
from dcnios.compiler.grammar.structure import Structure, holds_for, leading
from dcnios.compiler.grammar.write_json import MAX_DEPTH, Conversion
from dcnios.compiler.grammar.write_patterns import fixed_text, partial, surely
from dcnios.compiler.grammar.write_records import DOUBT, RecordWriter
from dcnios.compiler.module import Module, constant, indent
from dcnios.compiler.regex.python import Renderer
from dcnios.errors import InvalidFile, Problem
from dcnios.sidecar.codecs.grammar.scanner import INITIAL_STATE
from dcnios.sidecar.host.code import Code

_LOCALS = "pending, taken, lines, add = document.pending, document.taken, document.lines, document.add"


def writer_code(grammar: Grammar) -> Code:
    """Return code that defines a codec's `write`, `write_json` and `write_each`. This raises InvalidFile."""
    module = Module()
    module.add([f"read = {ReaderGenerator(grammar, module, ValueOutput(module)).define()}"])
    _Generator(grammar, module).define()
    return Code(module.source())


class _Generator:
    """What is written `inside` a message finds its members in `body`, and the message's `number`."""

    def __init__(self, grammar: Grammar, module: Module) -> None:
        self._grammar = grammar
        self._module = module
        self._structure = structure = Structure(grammar)
        self._indexes = {id(reference): index for index, reference in enumerate(structure.references)}
        self._layouts = {record.name: module.identifier(record.name) for record in structure.records()}
        self._writers: dict[str, RecordWriter] = {}
        self._problems: list[Problem] = []
        self._mapped_to: defaultdict[Mapping | None, set[str]] = defaultdict(set)
        for reference in structure.references:
            self._mapped_to[structure.mapping(reference)].add(reference.element)
        self._with_bodies = {element.name for element in structure.in_messages()}
        self._required = {element.name for element in structure.outside_messages(only_required=True)}
        # These are the elements with members whose messages can be written whole from their JSON.
        self._whole: set[str] = set()
        self._silent = structure.closure(self._can_be_silent)
        # Elements may recur, so a function is named when it is first called and written later.
        self._unwritten: list[tuple[str, bool]] = []
        self._function = functools.cache(self._name_function)

    def define(self) -> None:
        grammar, module, references = self._grammar, self._module, self._structure.references
        render = Renderer()
        writing = [(record, self._define_writer(record)) for record in self._structure.records()]
        unsafe = "".join(writer.more_of_terminator for writer in self._writers.values())
        for record, arguments in writing:
            self._define_layout(record, arguments, unsafe, render)
        if not self._with_bodies:
            reason = "Nothing in it has a mapping, so there are no records to write."
            self._refuse(grammar.elements[grammar.start.element], reason)
        if self._problems:
            raise InvalidFile(self._problems)
        module.add([f"{self._link(each)} = {self._new_link(each)}" for each in references])
        for each in references:
            link, inner = self._link(each), grammar.elements[each.element].references
            module.add(
                [f"{link}.links, {link}.openers = {self._links(inner)}, {self._links(self._openers(each))}"]
            )
        for each in references:
            self._define_conversion(each)
        end = module.runtime("grammar.document", "END")
        walk = ["body, number, depth = None, 0, 0", *self._occurrences(grammar.start, False), *self._peek()]
        walk += [f"if pending[-1] is not {end}:", "    raise document.unexpected(or_end=True)"]
        module.add(["def walk(document):", *indent([_LOCALS, *walk])])
        for name, inside in self._unwritten:
            self._define_function(grammar.elements[name], inside)
        encoding = "latin-1" if grammar.is_bytewise else "utf-8"
        options = constant((encoding, any(map(self._nests, references)), MAX_RECORD_SECONDS))
        writer = module.runtime("grammar.document", "GrammarWriter")
        module.add([f"writer = {writer}(walk, read, {self._links(references)}, *{options})"])
        module.add(f"{name} = writer.{name}" for name in ("write", "write_json", "write_each"))

    def _define_writer(self, record: RecordElement) -> str:
        """Return the arguments that give the record's layout its writer, if it can be written."""
        if record.name in self._required:
            for part in record.parts:
                if fixed_text(self._grammar, part) is None and part.null_output is None:
                    advice = "Give it a mapping, or give the part a null-output-value."
                    self._refuse(record, f"It must occur, but no record holds its part {part.name}. {advice}")
                    break
        try:
            self._writers[record.name] = RecordWriter(self._module, self._grammar, record)
            return self._writers[record.name].arguments(self._layouts[record.name])
        except ValueError as error:
            if record.name in self._required | self._with_bodies:
                self._refuse(record, str(error))
            return ""

    def _define_layout(self, record: RecordElement, writing: str, unsafe: str, render: Renderer) -> None:
        """The terminator before a record could take an `unsafe` character from its start."""
        detection = patterns_of(record, self._grammar).detection
        facts = constant((record.states, render(surely(detection, unsafe)), render(partial(detection))))
        layout = self._module.runtime("grammar.structure", "RecordLayout")
        self._module.add([f"{self._layouts[record.name]} = {layout}(*{facts}, {writing})"])

    def _new_link(self, reference: Reference) -> str:
        structure, name = self._structure, reference.element
        mapping = structure.mapping(reference)
        layout = self._layouts[name] if name in self._writers else None
        first = ", ".join(self._layouts[record.name] for record in structure.first_records(name))
        path = (mapping.message, *mapping.path) if mapping else ()
        facts = (
            self._least(reference),
            reference.most,
            path,
            structure.is_member(reference),
            self._is_shared(reference),
        )
        link = self._module.runtime("grammar.structure", "ElementLink")
        arguments = f"{constant(reference.name)}, {constant(name)}, {layout}, [{first}], *{constant(facts)}"
        return f"{link}({arguments})"

    def _name_function(self, name: str, inside: bool) -> str:
        self._unwritten.append((name, inside))
        return self._module.identifier(f"write {name}")

    def _define_function(self, element: Element, inside: bool) -> None:
        lines = [
            _LOCALS,
            f"if depth >= {MAX_ELEMENT_NESTING - 1}:",
            f"    document.check_depth(depth, {MAX_ELEMENT_NESTING})",
        ]
        lines += self._own_text(element, "body", "number")
        if is_choice(element):
            lines += self._choice(element, inside)
        else:
            lines += (
                line for reference in element.references for line in self._occurrences(reference, inside)
            )
        header = f"def {self._function(element.name, inside)}(document, body, number, depth):"
        self._module.add([header, *indent(lines)])

    def _occurrences(self, reference: Reference, inside: bool) -> list[str]:
        link, least, most = self._link(reference), self._least(reference), reference.most
        decline = f"document.declined += ({link},)"
        if inside and self._structure.is_member(reference):
            members = f"document.members({link}, body, number)"
            once = indent(self._element(reference, "member", "number"))
            if most == 1:
                is_there = f"if type(member := body.get({constant(reference.name)})) is dict:"
                checking = [members] if least else ["if member is not None:", f"    {members}"]
                return [is_there, *once, "else:", *indent([*checking, decline])]
            return [
                f"for member in (members := {members}):",
                *once,
                f"if len(members) != {most}:",
                f"    {decline}",
            ]
        free = self._free_to_repeat(reference) if most is None else ""
        repeating = f"{free} if count >= {max(least, 1)} else {{}}" if free else "{}"
        unseen = [f"if count >= {least}:", f"    {decline}", "    break"]
        if self._structure.mapping(reference):
            unseen.append(f"raise document.unexpected({link})")
        return [
            "count = 0",
            f"while count != {most}:",
            *indent([*self._peek(repeating), f"if not ({self._sees(reference)}):", *indent(unseen)]),
            *indent([*self._once(reference), "count += 1"]),
        ]

    def _free_to_repeat(self, reference: Reference) -> str:
        """Return the Repeating for messages whose texts can be added without following the grammar."""
        element, link = self._grammar.elements[reference.element], self._first_like(reference)
        if self._is_alone(reference):
            is_whole = self._is_one_line(reference) or element.name in self._whole
            return f"{{{link}: {link}.after}}" if is_whole else ""
        options, mapping = element.references, self._structure.mapping
        if mapping(reference) or not is_choice(element):
            return ""
        if not all(each.most == 1 and mapping(each) and self._is_one_line(each) for each in options):
            return ""
        earlier = {
            self._first_like(each): self._links(options[:n]) for n, each in [*enumerate(options)][::-1]
        }
        return f"{{{', '.join(map(': '.join, earlier.items()))}}}"

    def _is_one_line(self, reference: Reference) -> bool:
        element = self._grammar.elements[reference.element]
        is_record = isinstance(element, RecordElement) and not (element.actions or element.references)
        return is_record and element.name in self._writers

    def _choice(self, choice: Element, inside: bool) -> list[str]:
        references = choice.references
        members = [each for each in references if inside and self._structure.is_member(each)]
        others = [each for each in references if not (inside and self._structure.is_member(each))]
        held = [f"body.get({constant(each.name)})" for each in members]
        refusal = (
            f"raise document.no_alternative({constant(choice.name)}, {self._links(references)}, body, number)"
        )
        lines = [f"if sum(map(bool, [{', '.join(held)}])) > 1:", f"    {refusal}"] if len(held) > 1 else []

        def taking(chosen: Reference, statements: list[str]) -> list[str]:
            earlier = references[: [*map(id, references)].index(id(chosen))]
            return [
                *([f"document.declined += {self._links(earlier)}"] if earlier else []),
                *statements,
                "return",
            ]

        for test, each in zip(held, members, strict=True):
            lines += [f"if {test}:", *indent(taking(each, self._occurrences(each, inside)))]
        lines += self._peek() if others else []
        for each in others:
            statements = self._once(each) if each.most == 1 else self._occurrences(each, inside)
            lines += [f"if {self._sees(each)}:", *indent(taking(each, statements))]
        declining = f"document.declined += {self._links(references)}"
        if not all(map(self._least, references)):
            return [*lines, declining]
        if not others:
            return [*lines, refusal]
        # An alternative that gives no message needs no record. Otherwise the first says what is missing.
        if silent := [each for each in others if not self._openers(each)]:
            return lines + taking(silent[0], self._occurrences(silent[0], inside))
        return [*lines, declining, *self._occurrences(others[0], inside)]

    def _once(self, reference: Reference) -> list[str]:
        """Write one occurrence of what is no member. If it is a message, the next record is for it."""
        mapping = self._structure.mapping(reference)
        if not mapping:
            return self._element(reference, None, "number")
        inner = "".join(f"[{constant(name)}]" for name in mapping.path)
        link, number = self._link(reference), "document.before + len(taken)"
        writing = self._element(reference, "member", number)
        if reference.element in self._whole:
            whole = [f"add({link}.first[0], member, {number})", f"document.declined = {link}.after"]
            whole += [f"if depth >= {MAX_ELEMENT_NESTING - MAX_DEPTH - 3}:", f"    {DOUBT}"]
            writing = [
                f"if kind is {self._first_like(reference)}:",
                *indent(whole),
                "else:",
                *indent(writing),
            ]
        return [
            "del pending[-1]",
            f"member = branches if kind is {self._first_like(reference)} else branches{inner}",
            f"taken.append(({self._indexes[id(reference)]}, member, len(lines)))",
            *writing,
        ]

    def _element(self, reference: Reference, body: str | None, number: str) -> list[str]:
        element = self._grammar.elements[reference.element]
        if isinstance(element, RecordElement) and not element.references:
            return self._own_text(element, body or "{}", number)
        call = f"{self._function(element.name, bool(body))}(document, {body or '{}'}, {number}, depth + 1)"
        lines = [f"yield from {call}" if self._takes_records(element, bool(body)) else call]
        if body and self._structure.can_be_empty(element.name):
            # Reading gives nothing for a group that has no text.
            return [
                "size = document.sent + len(lines)",
                *lines,
                "if document.sent + len(lines) == size:",
                f"    {DOUBT}",
            ]
        return lines

    def _own_text(self, element: Element, body: str, number: str) -> list[str]:
        if not isinstance(element, RecordElement):
            return []
        if element.name not in self._writers:
            return [DOUBT]
        actions = (action.statement("document") for action in element.actions)
        return [f"add({self._layouts[element.name]}, {body}, {number})", *actions]

    def _peek(self, repeating: str = "{}") -> list[str]:
        return ["if not pending:", f"    yield {repeating}", "kind, branches = pending[-1]"]

    def _define_conversion(self, reference: Reference) -> None:
        """Define a quick way from JSON to the text of a message."""
        structure, element = self._structure, self._grammar.elements[reference.element]
        has_members = any(map(structure.is_member, element.references))
        # The keys of a body with members vary, so they could make it suit another element too.
        if not structure.mapping(reference) or (has_members and not self._is_alone(reference)):
            return
        conversion, link = (
            Conversion(self._module, structure, self._writers, self._check),
            self._link(reference),
        )
        if function := conversion.define(reference):
            after = self._links(conversion.declined_after(element))
            self._module.add([f"{link}.convert, {link}.after = {function}, {after}"])
            self._whole |= {element.name} if has_members else set()

    def _check(self, record: str, declined: Iterable[Reference]) -> str:
        arguments = f"{constant(INITIAL_STATE)}, {self._links(declined)}"
        return self._module.shared("check", f"{self._layouts[record]}.check_after({arguments})")

    def _is_alone(self, reference: Reference) -> bool:
        """Say whether it is a message, and no other element gives one of its type."""
        mapping = self._structure.mapping(reference)
        if not mapping or self._is_shared(reference):
            return False
        return all(other == mapping or other.message != mapping.message for other in self._mapped_to if other)

    def _first_like(self, reference: Reference) -> str:
        """Return the link that stands for the type of such a message, if it was written from its JSON."""
        mapping = self._structure.mapping
        same = (each for each in self._structure.references if each.element == reference.element)
        return self._link(next(each for each in same if mapping(each) == mapping(reference)))

    def _sees(self, reference: Reference) -> str:
        tests = [f"kind is {self._first_like(opener)}" for opener in self._openers(reference)]
        for opener in self._openers(reference):
            mapping = self._structure.mapping(opener)
            assert mapping
            test = f"kind == {constant(mapping.message)}"
            if self._is_shared(opener) or len(mapping.path) > 1:
                test += f" and {self._link(opener)}.takes(pending[-1])"
            elif mapping.path:
                test += f" and type(branches.get({constant(mapping.path[0])})) is dict"
            tests.append(test)
        return " or ".join(tests) or "False"

    def _link(self, reference: Reference) -> str:
        return f"link{self._indexes[id(reference)]}"

    def _links(self, references: Iterable[Reference]) -> str:
        return f"({''.join(f'{self._link(each)}, ' for each in references)})"

    def _least(self, reference: Reference) -> int:
        return 0 if self._structure.is_optional(reference) else reference.least

    def _is_shared(self, reference: Reference) -> bool:
        mapping = self._structure.mapping(reference)
        return bool(mapping) and len(self._mapped_to[mapping]) > 1

    def _takes_records(self, element: Element, inside: bool) -> bool:
        """Say whether its function looks at the next record, which makes it a generator."""
        structure = self._structure
        return any(
            not (inside and structure.is_member(each)) or structure.gives_messages(each)
            for each in element.references
        )

    def _nests(self, reference: Reference) -> bool:
        """Say whether it is a message that can have another before its last member."""
        inner = list(self._grammar.elements[reference.element].references)
        while inner and not self._structure.is_member(inner[-1]):
            inner.pop()
        return bool(self._structure.mapping(reference)) and any(map(self._structure.gives_messages, inner))

    def _openers(self, start: Reference) -> tuple[Reference, ...]:
        openers, seen, pending = [], set(), [start]
        while pending:
            reference = pending.pop()
            if self._structure.mapping(reference):
                openers.append(reference)
            elif reference.element not in seen:
                seen.add(reference.element)
                element = self._grammar.elements[reference.element]
                pending += leading(element, lambda each: self._is_silent(each, self._silent))[::-1]
        return tuple(openers)

    def _is_silent(self, reference: Reference, silent: set[str]) -> bool:
        if self._structure.is_optional(reference):
            return True
        return not self._structure.mapping(reference) and reference.element in silent

    def _can_be_silent(self, element: Element, silent: set[str]) -> bool:
        """Say whether it can occur with no message inside."""
        return holds_for(element, lambda reference: self._is_silent(reference, silent))

    def _refuse(self, element: Element, reason: str) -> None:
        self._problems.append(
            Problem(element.position, "name", f"{element.name} cannot be written. {reason}")
        )
