"""This module generates the expression that writes one part.

Its guards let the usual values through, which are sure to read back. All others go to the part's FieldWriter.
"""

from dcnios.compiler.grammar.model import Calculated, can_be_searched
from dcnios.compiler.grammar.read_fields import STRIP_METHODS
from dcnios.compiler.grammar.read_output import number_parser
from dcnios.compiler.grammar.write_fields import LONGEST_NUMBER, PartFacts
from dcnios.compiler.grammar.write_patterns import few
from dcnios.compiler.module import Module, constant
from dcnios.compiler.regex import tree
from dcnios.compiler.regex.python import Renderer
from dcnios.compiler.regex.tree import Atomic, Node
from dcnios.sidecar.types.binary import BytesType
from dcnios.sidecar.types.dates import DateType
from dcnios.sidecar.types.numbers import DecimalType, IntegerType
from dcnios.sidecar.types.sized_numbers import BinaryIntegerType, FloatType, ScaledNumber, SizedNumber

# With more forbidden characters than this, one pattern is quicker than a search for each.
_MOST_SEARCHES = 6
_MOST_EXCLUDED = 64
_WHOLE = "-?(?:[1-9][0-9]{0,99}|0)"


class PartWriter:
    """Its expressions may assign to `text`. If the part `encodes_later`, their text is not encoded yet."""

    def __init__(self, module: Module, facts: PartFacts) -> None:
        self._module, self.facts, self._part = module, facts, facts.part
        self.field = facts.define_field(module)
        self._is_calculated = isinstance(facts.part.extent, Calculated)
        self._width = "length" if self._is_calculated else None if facts.pattern else facts.part.extent

    def expression(self, value: str, is_json: bool = False) -> str:
        """Write the variable `value`, which `is_json` if it comes from `json_pattern`."""
        kind, facts = self._part.value, self.facts
        is_spelt = is_json and (facts.is_number or isinstance(kind, ScaledNumber))
        given = f"{value} and {number_parser(self._module)}({value})" if is_spelt else value
        general = f"{self.field}.write(document, {given}{', length' * self._is_calculated})"
        if (isinstance(kind, DateType) or facts.is_code) and not self._is_calculated:
            proven = self._module.shared("proven", f"{self.field}.proven.get")
            general = f"type({value}) is str and {proven}({value}) or {general}"
        shortcuts = self._shortcuts(value, is_json) if facts.has_shortcuts() else []
        return "".join(f"{text} if {' and '.join(guards)} else " for guards, text in shortcuts) + general

    def json_pattern(self, value: str, in_formula: bool) -> tuple[str, str | None]:
        """Return a pattern for the usual spellings in JSON, and any expression that must decode its group."""
        kind = self._part.value
        if self.facts.constant == "\n":
            return r'"(\\n|\\r\\n)"', f"'\\n' if len({value}) == 2 else '\\r\\n'"
        if not isinstance(kind, IntegerType | DecimalType | SizedNumber):
            return r'(?:"([^"\\\x00-\x1f]*)"|null)', None
        if isinstance(kind, ScaledNumber) and not (in_formula or _is_unsigned_integer(kind)):
            fraction = rf"\.[0-9]{{{kind.precision}}}" if kind.precision else ""
            return f"(?:({_WHOLE}{fraction})|null)", None
        if not in_formula and (spelling := _usual_spelling(kind)):
            return f"(?:({spelling})|null)", None
        if isinstance(kind, DecimalType | FloatType) or (isinstance(kind, ScaledNumber) and kind.precision):
            return rf"(?:({_WHOLE}(?:\.[0-9]+|))|null)", f"{value} and {number_parser(self._module)}({value})"
        return f"(?:({_WHOLE})|null)", f"{value} and int({value})"

    def _shortcuts(self, value: str, is_json: bool) -> list[tuple[list[str], str]]:
        part, kind, width = self._part, self._part.value, self._width
        given, guards, text = [f"{value} is not None"], [], "text"
        if isinstance(kind, BinaryIntegerType) and _is_unsigned_integer(kind):
            fits = [
                f"type({value}) is int",
                f"0 < {width} < 9",
                f"0 <= {value} < 1 << 8 * {width} - {width} // 8",
            ]
            if width == 1:
                return [(fits, f"chr({value})")]
            return [(fits, f"{value}.to_bytes({width}, {constant(kind.byte_order)}).decode('latin-1')")]
        if isinstance(kind, SizedNumber):
            if is_json:
                writing = f"{self._method('format_scaled')}(int({value}.replace('.', '')), {width})"
            else:
                writing = f"{self._method('format')}({value}, {width})"
            return [] if self._is_calculated else [(given, writing)]
        if isinstance(kind, BytesType):
            return [([*given, f"len(text := {self._method('format')}({value})) == {width}"], text)]
        if isinstance(kind, IntegerType | DecimalType):
            spelling = _with_sign(kind, _with_point(kind, value)) if is_json else self._spelling(kind, value)
            if is_json and spelling == value:
                text = value
            else:
                given.append(
                    f"(text := {spelling})" if is_json else f"len(text := {spelling}) < {LONGEST_NUMBER}"
                )
            if isinstance(kind, DecimalType) and not (kind.exact or is_json):
                given += ["'E' not in text", "'e' not in text"]
        else:
            if isinstance(kind, DateType):
                given = [
                    f"type({value}) is str",
                    f"(text := {self._method('copied')}({value}))",
                    "text.isprintable()",
                ]
            else:
                given, text = given if is_json else [f"type({value}) is str", f"{value}.isprintable()"], value
            if self.facts.is_in_bytes and not (
                part.encoding.startswith("utf-") or can_be_searched(part.encoding)
            ):
                given.append(f"{text}.isascii()")
            strip = "strip" if part.quoting.quote else STRIP_METHODS[part.padded_side]
            guards += [f"{text}.{strip}({constant(part.strip_chars)}) == {text}"] if part.strip_chars else []
        guards += self._searches(self.facts.marks, text)
        fitting, fitted = self._fitting(text)
        usual = list(dict.fromkeys([*given, *guards, *fitting])), fitted
        return [usual, *self._in_quotes(given, text)]

    def _spelling(self, kind: IntegerType | DecimalType, value: str) -> str:
        """Take a number's own digits where they are the ones to write, which saves formatting it."""
        formatted = f"{self._method('format')}({value})"
        if not _usual_spelling(kind):
            return formatted
        if isinstance(kind, IntegerType):
            bound = 1 << (kind.bits or 64) - 1
            fits = f"type({value}) is int and {-bound} <= {value} < {bound}"
            return f"({_with_sign(kind, f'str({value})')} if {fits} else {formatted})"
        exact = self._module.library("decimal", "Decimal")
        to_text = self._module.library("dcnios.sidecar.types.exact_json", "to_text")
        tests = f"type({value}) is {exact} and 'E' not in (text := {to_text}({value}))"
        fewest, most = kind.fraction_digits
        if places := most or fewest:
            tests += f" and text[{-places - 1}:{-places}] == '.'"
        return f"({_with_sign(kind, _with_point(kind, 'text'))} if {tests} else {formatted})"

    def _fitting(self, text: str) -> tuple[list[str], str]:
        """Return the guards on a text's length and characters, and the expression for it with its padding."""
        part, width, guards = self._part, self._width, self._not_null(text)
        if self.facts.is_in_bytes:
            fitted = f"{self.field}.fitted({text}, {width}, {constant(part.pad_char)})"
            if width and part.encoding == "utf-8":
                fitted = f"{text} if len({text}) == {width} and {text}.isascii() else {fitted}"
            guards.append(f"len(text := {fitted}) == {width}" if width else f"(text := {fitted}) is not None")
            return guards + self._character_guards("text"), "text"
        if width:
            guards.append(f"len({text}) {'<=' if self.facts.pad_comes_off() else '=='} {width}")
        elif part.max_length is not None:
            guards.append(f"len({text}) <= {part.max_length}")
        if not width and part.min_length and not self.facts.pad_comes_off():
            guards.append(f"len({text}) >= {part.min_length}")
        if size := width or part.min_length:
            method = "rjust" if part.justification == "right" else "ljust"
            is_zero_filled = self.facts.is_number and part.pad_char == "0"
            text += f".zfill({size})" if is_zero_filled else f".{method}({size}, {constant(part.pad_char)})"
        return guards + self._not_null(text) + self._character_guards(text), text

    def _not_null(self, text: str) -> list[str]:
        if not (pattern := self._part.null_pattern):
            return []
        literal = tree.literal_text(pattern.tree)
        return [f"{text} != {constant(literal)}" if literal else f"not {self._matcher(pattern.tree)}({text})"]

    def _character_guards(self, text: str) -> list[str]:
        allowed = self.facts.allowed()
        if allowed is None:
            return []
        members = tree.unlimited_class(allowed, least=1)
        others = few(~members, _MOST_EXCLUDED) if members else None
        if others is not None and len(searches := self._searches(others, text)) <= _MOST_SEARCHES:
            return searches if tree.can_be_empty(allowed) else [text, *searches]
        # Without a delimiter, reading takes the pattern's first match, and does not look for another.
        return [f"{self._matcher(allowed if self.facts.around.delimiters else Atomic(allowed))}({text})"]

    def _searches(self, chars: str, text: str) -> list[str]:
        """Guard against those of these characters that the text could hold. It has no control characters."""
        facts = self.facts
        if not facts.is_in_bytes:
            alphabet = facts.alphabet() + self._part.pad_char
            chars = "".join(char for char in chars if (char in alphabet if facts.is_number else char >= " "))
        return [f"{constant(char)} not in {text}" for char in chars]

    def _in_quotes(self, given: list[str], text: str) -> list[tuple[list[str], str]]:
        if not self.facts.can_quote_plainly():
            return []
        quote = self._part.quoting.quote
        needs = " or ".join(f"{constant(char)} in {text}" for char in self.facts.around.separator + quote)
        mark = constant(quote)
        return [([*given, f"({needs})"], f"{mark} + {text}.replace({mark}, {constant(2 * quote)}) + {mark}")]

    def _method(self, name: str) -> str:
        return self._module.shared(name, f"{self._module.instance(self._part.value)}.{name}")

    def _matcher(self, node: Node) -> str:
        return self._module.matcher(Renderer()(node), "fullmatch")


def _is_unsigned_integer(kind: ScaledNumber) -> bool:
    return isinstance(kind, BinaryIntegerType) and not (kind.precision or kind.signed)


def _with_sign(kind: IntegerType | DecimalType, text: str) -> str:
    is_negative, positive = f"(text := {text})[0] == '-'", constant(kind.positive_sign)
    if kind.trailing_sign:
        return f"(text[1:] + '-' if {is_negative} else text + {positive})"
    return f"(text if {is_negative} else {positive} + text)" if kind.positive_sign else text


def _with_point(kind: IntegerType | DecimalType, text: str) -> str:
    if isinstance(kind, DecimalType) and kind.implied_point:
        digits = f"{text}.replace('.', '')"
        return f"({digits} if {text} >= '1' else str(int({digits})))"
    return f"{text}.replace('.', ',')" if isinstance(kind, DecimalType) and kind.point == "," else text


def _usual_spelling(kind: object) -> str | None:
    """Return a pattern for the JSON numbers whose digits are written as they stand, if any are."""
    if isinstance(kind, IntegerType) and kind.base == 10:
        return f"-?[1-9][0-9]{{0,{len(str(1 << (kind.bits or 64) - 1)) - 2}}}|0"
    if not isinstance(kind, DecimalType) or kind.use_grouping or kind.keeps_point:
        return None
    fewest, most = kind.fraction_digits
    most = 100 if most is None else most
    fraction = rf"\.[0-9]{{{max(fewest, 1)},{most}}}"
    return _WHOLE + (fraction if fewest else f"(?:{fraction}|)") if max(fewest, 1) <= most <= 100 else None
