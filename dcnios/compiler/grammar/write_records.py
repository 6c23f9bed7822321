"""This module generates the function that writes one record of a grammar."""

import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from dcnios.compiler.grammar import write_patterns
from dcnios.compiler.grammar.model import (
    Calculated,
    Grammar,
    GrammarExpression,
    ListTerminal,
    Part,
    Pattern,
    Quoting,
    RecordElement,
    StringType,
)
from dcnios.compiler.grammar.read_patterns import DelimitedPatterns, patterns_of
from dcnios.compiler.grammar.record_types import compile_over
from dcnios.compiler.grammar.write_fields import Neighbors, PartFacts
from dcnios.compiler.grammar.write_shortcuts import PartWriter
from dcnios.compiler.module import Module, constant, indent
from dcnios.compiler.regex import tree
from dcnios.compiler.regex.python import Renderer
from dcnios.sidecar.codecs.grammar.write_fields import UNKNOWN
from dcnios.sidecar.codecs.text import MAX_RECORD_LENGTH

DOUBT = "document.in_doubt = True"
_MOST_SEPARATING = 256


class RecordWriter:
    """Creating one can raise ValueError, with a sentence on why the record cannot be written.

    A next record that started with a character from `more_of_terminator` could lose it to this one.
    """

    def __init__(self, module: Module, grammar: Grammar, record: RecordElement) -> None:
        self._module, self._grammar, self._record = module, grammar, record
        self._reading = patterns_of(record, grammar)
        self._is_list = isinstance(record, ListTerminal)
        self._has_gaps = any(part.may_be_absent or part.is_optional for part in record.parts)
        self._separator = self._terminator = self._whole_text = ""
        self._more_of_separator = self.more_of_terminator = ""
        if isinstance(reading := self._reading, DelimitedPatterns):
            record = reading.record
            self._terminator = self._delimiter("terminator", record.terminator, record.terminator_text, "\n")
            self.more_of_terminator = self._more_of(reading.terminator, self._terminator)
            if len(record.parts) > 1 or self._is_list:
                self._separator = self._delimiter("separator", record.separator, record.separator_text, ",")
                self._more_of_separator = self._more_of(reading.separator, self._separator)
        if not record.parts:
            text = write_patterns.only_text(record.detection)
            if text is None or not self._can_hold(text):
                raise ValueError("It has no parts, and its regular-expression is not one fixed text.")
            self._whole_text = text
        self._start = write_patterns.checkable(record.detection, takes_crlf=not grammar.is_binary)
        self._parts = [
            PartWriter(module, PartFacts(grammar, self._reading, part, self._neighbors(index)))
            for index, part in enumerate(record.parts)
        ]

    def arguments(self, layout: str) -> str:
        """Define the function, and return the arguments of the RecordLayout that will have this name."""
        name = self._module.identifier(f"write {self._record.name}")
        statements = [
            "try:",
            *indent(self._statements(list(map(self._from_body, self._parts)), [False] * len(self._parts))),
            f"except (KeyError, UnicodeError, {self._module.runtime('errors', 'BadValue')}):",
            f"    {layout}.check_writable(body)",
            "    raise",
            *self._finishing(f"line = {layout}.recognizable(document, body, line, first, is_alone)"),
            "return line",
        ]
        self._module.add([f"def {name}(document, body):", *indent(statements)])
        fields = ", ".join(part.field for part in self._parts)
        return f"{name}, [{fields}], {self._is_list}, {constant(self._start)}, {constant(self._tag())}"

    @functools.cached_property
    def from_json(self) -> tuple[str, list[str]]:
        """Define a function from JSON to the line. Return it with a pattern for each of its values."""
        patterns, values, is_json = [], [], []
        for index, writer in enumerate(self._parts):
            is_list = self._is_list or writer.facts.item_separator
            pattern, decoding = writer.json_pattern(
                "item" if is_list else f"v{index}", self._record.has_formulas
            )
            is_json.append(not decoding)
            if is_list:
                # A null would be found as an empty text.
                pattern = pattern.replace("|null)", ")")
                items = f"{self._module.matcher(pattern, 'findall')}(v{index})"
                decoding = f"[{decoding} for item in {items}]" if decoding else items
            patterns.append(write_patterns.json_array(pattern) if is_list else pattern)
            values.append(decoding)
        name = self._module.identifier(f"convert {self._record.name}")
        names = ", ".join(f"v{index}" for index in range(len(values)))
        statements = [*self._statements(values, is_json), *self._finishing(DOUBT), "return line"]
        self._module.add([f"def {name}(document, {names}):", *indent(statements)])
        return name, patterns

    def _tag(self) -> tuple[str, tuple[str, ...]] | None:
        """If its first text alone can rule the record out, return a pattern for that and its followers."""
        part = self._record.parts[0] if self._parts and self._start and not self._is_list else None
        if not part or part.value != StringType() or isinstance(part.extent, Calculated):
            return None
        if part.item_separator or part.quoting.quote:
            return None
        detection = self._record.detection.tree
        start = write_patterns.partial(
            detection if self._grammar.is_binary else tree.accepting_crlf(detection)
        )
        return Renderer()(start), self._neighbors(0).followers if self._separator else ("",)

    def _from_body(self, writer: PartWriter) -> str:
        facts, key = writer.facts, constant(writer.facts.part.name)
        return (
            f"body.get({key}, {constant(facts.constant)})"
            if facts.is_optional and not self._is_list
            else f"body[{key}]"
        )

    def _statements(self, values: Sequence[str | None], is_json: Sequence[bool]) -> Iterator[str]:
        """`values` has an expression for each part, or None where its variable is set already."""
        if self._is_list:
            yield from self._list(values[0], is_json[0])
            return
        parts = self._record.parts
        optional = [index for index, part in enumerate(parts) if part.is_optional]
        yield from (f"v{index} = {values[index]}" for index in optional if values[index])
        for index, (writer, value) in enumerate(zip(self._parts, values, strict=True)):
            if value and index not in optional:
                yield f"v{index} = {value}"
            if parts[index].item_separator:
                writing = self._items(index, is_json[index])
            else:
                writing = self._sized(index, f"t{index} = {writer.expression(f'v{index}', is_json[index])}")
            if index in optional:
                is_absent = " and ".join(self._is_unset(later) for later in optional if later >= index)
                absent = f"t{index} = {constant(None if self._separator else '')}"
                writing = [f"if {is_absent}:", *indent([absent]), "else:", *indent(writing)]
            yield from writing
        if optional and not self._separator:
            yield from self._early_ends(optional)
        if self._has_gaps and self._separator:
            present = (
                f"*(() if t{n} is None else ({self._encoded(n, f't{n}')},))"
                if part.may_be_absent or part.is_optional
                else self._encoded(n, f"t{n}")
                for n, part in enumerate(parts)
            )
            yield f"texts = [{', '.join(present)}]"
            yield f"line = {constant(self._separator)}.join(texts) + {constant(self._terminator)}"
        else:
            yield f"line = {self._joined()}"

    def _is_unset(self, index: int) -> str:
        """Return the test that an optional part has nothing to write."""
        part = self._record.parts[index]
        if part.item_separator:
            return f"v{index} in (None, [])"
        return f"v{index} is None" if part.null_output is None else "False"

    def _early_ends(self, optional: list[int]) -> Iterator[str]:
        """Doubt a line in which reading could see the record's end in place of a part that was written."""
        ends = self._module.matcher(Renderer()(write_patterns.partial(self._reading.early_end())), "match")
        for index in optional:
            rest = " ".join(f"f'{{t{later}}}'" for later in range(index, len(self._parts)))
            is_written = (
                f"not ({' and '.join(self._is_unset(later) for later in optional if later >= index)})"
            )
            yield from [f"if {is_written} and {ends}({rest} {constant(UNKNOWN)}):", f"    {DOUBT}"]

    def _items(self, index: int, is_json: bool) -> list[str]:
        """Write a part that is a list. One empty item would read back as none."""
        item = self._parts[index].expression("item", is_json)
        part, items = self._record.parts[index], f"v{index}"
        doubting = (
            [f"if {items} and not t{index}:", f"    {DOUBT}"] if self._has_clear_end(index) else [DOUBT]
        )
        return [
            *[f"{items} = [] if {items} is None else {items}"] * part.is_optional,
            f"if type({items}) is not list:",
            f"    raise {self._module.runtime('errors', 'BadValue')}('a list')",
            f"t{index} = {constant(part.item_separator)}.join([{item} for item in {items}])",
            *doubting,
        ]

    def _has_clear_end(self, index: int) -> bool:
        """Say whether what follows a list can be taken neither for an item nor for their separator."""
        part, followers = self._record.parts[index], self._neighbors(index).followers
        if self._terminator and part is self._record.parts[-1]:
            followers = (self._terminator,)
        texts = (each if self._grammar.is_binary else each.replace("\r\n", "\n") for each in followers)
        content = self._reading.content(part)
        return all(text and write_patterns.consumed(content, text) == 0 for text in texts)

    def _sized(self, index: int, writing: str) -> list[str]:
        """Work out a calculated part's length before it is written."""
        if not isinstance(extent := self._record.parts[index].extent, Calculated):
            return [writing]
        field, length = self._parts[index].field, self._formula(extent.length, index, "Long")
        if extent.exists:
            length = f"({length}) if ({self._formula(extent.exists, index, 'Boolean')}) else None"
        return [
            "try:",
            f"    length = {length}",
            "except ValueError as error:",
            f"    raise {field}.fault(f'its formula failed: {{error}}') from None",
            "if length is None:",
            f"    {field}.check_absent(v{index})",
            f"    t{index} = {constant(None if self._separator else '')}",
            f"elif 0 <= length <= {MAX_RECORD_LENGTH}:",
            f"    {writing}",
            "else:",
            f"    raise {field}.fault(f'its formula gives the length {{length}}')",
        ]

    def _list(self, items: str | None, is_json: bool) -> list[str]:
        (writer,), reading = self._parts, self._reading
        assert isinstance(reading, DelimitedPatterns)
        is_ending = self._module.matcher(Renderer()(write_patterns.partial(reading.terminator)), "match")
        return [
            f"items = {items}",
            "if type(items) is not list:",
            f"    raise {self._module.runtime('errors', 'BadValue')}('a list')",
            f"texts = [{self._encoded(0, writer.expression('item', is_json))} for item in items]",
            f"line = {constant(self._separator)}.join(texts) + {constant(self._terminator)}",
            f"if items and {is_ending}(line + {constant(UNKNOWN)}):",
            f"    {DOUBT}",
        ]

    def _finishing(self, requoting: str) -> Iterator[str]:
        """Check the whole line. `requoting` runs if its first field may have to be quoted after all."""
        record, has_texts = self._record, self._is_list or (self._has_gaps and self._separator)
        if not self._has_clear_delimiters():
            yield DOUBT
        elif self._more_of_separator:
            more = constant(self._more_of_separator)
            # An empty text is found among any characters.
            tests = " or ".join(f"t{n}[:1] in {more}" for n in range(1, len(self._parts)))
            yield f"if any(text[:1] in {more} for text in texts[1:]):" if has_texts else f"if {tests}:"
            yield f"    {DOUBT}"
        opening = next((part for part in record.parts[:1] if not part.item_separator), None)
        if opening and opening.quoting.quote and isinstance(opening.extent, Pattern):
            first = "''.join(texts[:1])" if self._is_list else self._encoded(0, "t0")
            is_alone = "len(texts) == 1" if has_texts else len(self._parts) == 1
            starts = self._module.matcher(self._start[0] if self._start else "", "match")
            yield f"if not {starts}(line) or ({is_alone} and not {first}):"
            yield from indent([f"first, is_alone = {first}, {is_alone}", requoting])
        if record.length:
            wrong = f"if len(line) != ({self._formula(record.length, len(record.parts), 'Long')}):"
            yield from ["try:", *indent([wrong, f"    {DOUBT}"]), "except ValueError:", f"    {DOUBT}"]

    def _joined(self) -> str:
        """Return one f-string for each stretch of the line that is in one encoding."""
        pieces: list[tuple[str | None, str]] = []
        for index, writer in enumerate(self._parts):
            encoding = writer.facts.encodes_later
            pieces.append((encoding, f"f'{{t{index}}}'"))
            if delimiter := self._terminator if writer is self._parts[-1] else self._separator:
                is_same = encoding and delimiter.encode(encoding, "replace") == delimiter.encode()
                pieces.append((encoding if is_same else None, constant(delimiter)))
        stretches = [
            _encoded(encoding, " ".join(text for _, text in group))
            for encoding, group in itertools.groupby(pieces, lambda piece: piece[0])
        ]
        if len(stretches) > 1:
            return f"''.join([{', '.join(stretches)}])"
        return stretches[0] if stretches else constant(self._whole_text + self._terminator)

    def _encoded(self, index: int, text: str) -> str:
        return _encoded(self._parts[index].facts.encodes_later, text)

    def _formula(self, expression: GrammarExpression, before: int, wanted: str) -> str:
        def operand(index: int, kind: str) -> str:
            general = f"{self._parts[index].field}.operand(document, v{index})"
            return f"v{index} if type(v{index}) is int else {general}" if kind == "Long" else general

        return compile_over(self._module, expression, self._record.parts[:before], wanted, operand).python

    def _neighbors(self, index: int) -> Neighbors:
        part, later, reading = self._record.parts[index], self._record.parts[index + 1 :], self._reading
        if not isinstance(reading, DelimitedPatterns):
            is_plain = (
                later
                and later[0].quoting == Quoting()
                and later[0] == replace(later[0].item, is_optional=False)
            )
            extent = later[0].extent if is_plain else None
            following = write_patterns.only_text(extent) if isinstance(extent, Pattern) else ""
            return Neighbors(("\n", "\r\n") if following == "\n" else (following or "",))
        # The two may be the same text.
        followers, patterns = [self._separator, self._terminator], [reading.separator, reading.terminator]
        if not (self._is_list or self._has_gaps):
            del followers[bool(later)], patterns[bool(later)]
        forbidden = self._forbidden(part, is_last=not later and not self._is_list)
        return Neighbors(tuple(followers), tuple(patterns), forbidden, self._separator, self._terminator)

    def _forbidden(self, part: Part, is_last: bool) -> tuple[str, ...]:
        """Return the delimiters that would end the part, for an error to name."""
        separator, terminator = self._separator, "\n" if self._terminator == "\r\n" else self._terminator
        if not isinstance(part.extent, Pattern):
            return ("\n",) if terminator == "\n" and isinstance(part.extent, int) and part.is_plain else ()
        excluded = is_last and len(separator) == 1 and not tree.can_meet(part.extent.tree, separator)
        delimiters = (terminator,) if is_last and not excluded else (separator, terminator)
        return tuple(each for each in delimiters if write_patterns.stops_at(part.extent, each))

    def _has_clear_delimiters(self) -> bool:
        """Say whether reading takes each delimiter whole, and no more, whatever follows it."""
        reading, separator, terminator = self._reading, self._separator, self._terminator
        text = self._whole_text.removesuffix("\r")
        if not self._parts and write_patterns.consumed(
            reading.content(reading.parts[0]), self._whole_text + terminator
        ) != len(text):
            return False
        if not isinstance(reading, DelimitedPatterns):
            return True
        if not (terminator and (_takes_exactly(reading.terminator, terminator) or self.more_of_terminator)):
            return False
        if len(self._parts) < 2 and not self._is_list:
            return True
        may_end_anywhere = self._is_list or self._record.has_optional_parts
        if may_end_anywhere and write_patterns.consumed(reading.terminator, separator) is not None:
            return False
        is_whole = _takes_exactly(reading.separator, separator)
        return separator[-1:] not in ("", "\r") and (is_whole or bool(self._more_of_separator))

    def _more_of(self, pattern: tree.Node, text: str) -> str:
        """For a delimiter such as " +", return the characters with which what follows would lengthen it."""
        if _takes_exactly(pattern, text) or self._grammar.is_bytewise or not write_patterns.is_plain(pattern):
            return ""
        found = re.match(Renderer()(pattern), text)
        chars = write_patterns.few(write_patterns.characters(pattern), _MOST_SEPARATING)
        return chars if chars and found and found[0] == text else ""

    def _delimiter(self, key: str, pattern: Pattern, given: str, default: str) -> str:
        text = write_patterns.delimiter_text(pattern, given, default)
        if text is None or not self._can_hold(text):
            raise ValueError(f"Set its {key} to a text that its {key}-regular-expression matches.")
        return text

    def _can_hold(self, text: str) -> bool:
        highest = 0xFF if self._grammar.is_bytewise else 0x10FFFF
        return all(ord(char) <= highest and not 0xD800 <= ord(char) <= 0xDFFF for char in text)


def _encoded(encoding: str | None, text: str) -> str:
    return f"({text}).encode({constant(encoding)}).decode('latin-1')" if encoding else text


def _takes_exactly(pattern: tree.Node, text: str) -> bool:
    return write_patterns.consumed(pattern, text) == len(text)
