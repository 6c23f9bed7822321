"""The expression that builds the run-time writer of one record's text."""

from dcnios.formats.expressions.formula import compile_formula
from dcnios.formats.formulas import formula_type
from dcnios.formats.generate.module import Constant, constant, indent
from dcnios.formats.generate.patterns import patterns_of
from dcnios.formats.grammar import (
    Calculated,
    DelimitedRecord,
    Expression,
    Grammar,
    ListTerminal,
    Part,
    Pattern,
    Quoting,
    Record,
    StringType,
)
from dcnios.formats.regex.python import Renderer
from dcnios.formats.write import patterns
from dcnios.formats.write.values import value_writer


def fixed_text(grammar: Grammar, part: Part) -> str | None:
    """What a part holds if its pattern leaves no choice."""
    if not isinstance(part.extent, Pattern) or not isinstance(part.value, StringType):
        return None
    text = patterns.only_text(part.extent)
    try:
        return text.encode("latin-1").decode(part.encoding) if text and grammar.is_bytewise else text
    except UnicodeError:
        return None


def _null_pad(part: Part) -> str:
    """What fills the part around a null, so that reading finds nothing more there."""
    pad, stripped = part.pad_char, part.strip_chars
    if part.null_output is not None:
        return pad
    if isinstance(part.value, StringType):
        usable = [
            char
            for char in (pad, " ", *stripped)
            if char in stripped and char.encode(part.encoding, "ignore")
        ]
        if usable:
            return usable[0]
    # Zeros would read back as a number.
    return " " if pad.isalnum() else pad


class LayoutWriter:
    """Its methods raise ValueError, with a sentence on why the record cannot be written."""

    def __init__(self, grammar: Grammar, record: Record, imports: set[str]) -> None:
        self._grammar = grammar
        self._record = record
        self._imports = imports
        self._is_line_ending = patterns_of(record, grammar).is_line_ending
        self._separator = self._terminator = ""
        if isinstance(record, DelimitedRecord):
            self._terminator = self._delimiter("terminator", record.terminator, record.terminator_text, "\n")
            if len(record.parts) > 1 or isinstance(record, ListTerminal):
                self._separator = self._delimiter("separator", record.separator, record.separator_text, ",")

    def expression(self) -> str:
        record = self._record
        ending = self._terminator if record.parts else self._whole_text() + self._terminator
        kind = "ListLayout" if isinstance(record, ListTerminal) else "Layout"
        fields = [f"{self._field(index, part)}," for index, part in enumerate(record.parts)]
        start = patterns.checkable(record.detection, takes_crlf=not self._grammar.is_binary)
        others = ", ".join(map(constant, (self._separator, ending, start)))
        return "\n".join(
            [f"writing_layouts.{kind}({constant(record.name)}, [", *indent(fields), f"], {others})"]
        )

    def _whole_text(self) -> str:
        text = patterns.only_text(self._record.detection)
        if text is None or not self._can_hold(text):
            raise ValueError("It has no parts, and its regular-expression is not one fixed text.")
        return text

    def _delimiter(self, key: str, pattern: Pattern, given: str, default: str) -> str:
        text = patterns.delimiter_text(pattern, given, default)
        if text is None or not self._can_hold(text):
            raise ValueError(f"Set its {key} to a text that its {key}-regular-expression matches.")
        return text

    def _can_hold(self, text: str) -> bool:
        highest = 0xFF if self._grammar.is_bytewise else 0x10FFFF
        return all(ord(char) <= highest and not 0xD800 <= ord(char) <= 0xDFFF for char in text)

    def _field(self, index: int, part: Part) -> str:
        extent = part.extent
        pattern = extent if isinstance(extent, Pattern) else None
        formulas = extent if isinstance(extent, Calculated) else None
        if not part.pad_char.encode(part.encoding, "ignore"):
            raise ValueError(f"The pad-char of {part.name} does not exist in its encoding.")
        constants: dict[str, Constant] = {
            "width": extent if isinstance(extent, int) else None,
            "shortest": part.min_length,
            "longest": part.max_length,
            "pad": part.pad_char,
            "null_pad": _null_pad(part),
            "pads_left": part.justification == "right",
            "stripped": part.strip_chars,
            "encoding": part.encoding if self._grammar.is_bytewise else None,
            "pattern": patterns.checkable(pattern, self._is_line_ending(part)) if pattern else None,
            "forbidden": self._forbidden(part),
            "constant": fixed_text(self._grammar, part),
            "null_pattern": Renderer()(part.null_pattern.tree) if part.null_pattern else None,
            "null_output": part.null_output,
            "null_input": part.null_input,
        }
        arguments = [
            constant(part.name),
            value_writer(part.value),
            *(f"{key}={constant(value)}" for key, value in constants.items()),
            f"quoting={self._quoting(part)}",
            f"length={self._formula(index, formulas.length if formulas else None, 'Long')}",
            f"exists={self._formula(index, formulas.exists if formulas else None, 'Boolean')}",
        ]
        return f"writing_fields.Field({', '.join(arguments)})"

    def _forbidden(self, part: Part) -> tuple[str, ...]:
        terminator = "\n" if self._terminator == "\r\n" else self._terminator
        if not isinstance(part.extent, Pattern):
            return ("\n",) if terminator == "\n" and isinstance(part.extent, int) and part.is_plain else ()
        is_last = part is self._record.parts[-1] and not isinstance(self._record, ListTerminal)
        separator = self._separator
        excluded = is_last and len(separator) == 1 and not patterns.can_hold(part.extent, separator)
        delimiters = (terminator,) if is_last and not excluded else (separator, terminator)
        return tuple(each for each in delimiters if patterns.stops_at(part.extent, each))

    def _quoting(self, part: Part) -> str:
        quoting = part.quoting
        if quoting == Quoting():
            return "None"
        delimiters = self._separator + self._terminator if isinstance(part.extent, Pattern) else ""
        if self._grammar.is_bytewise:
            # The delimiters are bytes, and quoting is done before the text is encoded.
            delimiters = delimiters.encode("latin-1").decode(part.encoding, "ignore")
        return "writing_quoting.Quoting" + constant(
            (quoting.quote, quoting.escape, quoting.escaped, delimiters)
        )

    def _formula(self, index: int, expression: Expression | None, wanted: str) -> str:
        if expression is None:
            return "None"
        earlier = enumerate(self._record.parts[:index])
        names = {part.name: (f"operand({number})", formula_type(part)) for number, part in earlier}
        formula = compile_formula(expression.source, names, wanted)
        self._imports.update(formula.imports)
        return f"lambda operand: {formula.python}"
