"""Checks a formula's types and writes it as a Python expression.

The formula's text reaches the Python only as literals made by `ascii` and `int`, so it is never code.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches

from dcnios.formats.expressions.signatures import (
    BOOLEAN,
    DECIMAL,
    FUNCTIONS,
    LONG,
    NUMBERS,
    OPERATORS,
    STRING,
    UNSUPPORTED,
    WIDENINGS,
)
from dcnios.formats.expressions.syntax import Call, Name, Node, Number, Text, parse
from dcnios.sidecar.records.errors import quoted

_NULL = "null"
_MAX_NUMBER_LENGTH = 100


@dataclass(frozen=True)
class Formula:
    python: str
    imports: tuple[str, ...]
    uses: tuple[str, ...]


@dataclass(frozen=True)
class _Typed:
    """`python` needs no brackets around it. `nullable` names it for a message, if it can be null."""

    python: str
    type: str
    nullable: str = ""


_KEYWORDS = {
    "true": _Typed("True", BOOLEAN),
    "false": _Typed("False", BOOLEAN),
    "null": _Typed("None", _NULL, "null"),
}


def compile_formula(text: str, names: Mapping[str, tuple[str, str]], wanted: str) -> Formula:
    """`names` gives each name's Python expression and type.

    A mistake is a ValueError. The result gives a `wanted` that is never None, or raises ValueError.
    """
    compiler = _Compiler(names)
    result = compiler.typed(parse(text))
    if not _fits(result.type, wanted):
        raise ValueError(f"the formula must give a {wanted}, but gives {_a(result.type)}")
    python = compiler.present_as(result, wanted)
    return Formula(python, tuple(sorted(compiler.imports)), tuple(compiler.uses))


class _Compiler:
    def __init__(self, names: Mapping[str, tuple[str, str]]) -> None:
        self._names = names
        self.imports: set[str] = set()
        self.uses: dict[str, None] = {}

    def typed(self, node: Node) -> _Typed:
        match node:
            case Number(digits):
                return self._number(digits)
            case Text(value):
                return _Typed(ascii(value), STRING)
            case Name(path):
                return _KEYWORDS.get(path) or self._name(path)
            case Call("msgExists", (Name() as name,)):
                return _Typed(f"({self._name(name.path).python} is not None)", BOOLEAN)
            case Call("msgExists"):
                raise ValueError("msgExists takes one name")
            case Call("if", (condition, first, second)):
                return self._choice(self.typed(condition), self.typed(first), self.typed(second))
            case Call("if"):
                raise ValueError("if takes a condition and two values")
            case Call("==" | "!=" as operator, (left, right)):
                return self._equality(operator, self.typed(left), self.typed(right))
            case _:
                return self._call(node)

    def present_as(self, value: _Typed, wanted: str) -> str:
        python = value.python
        if value.nullable:
            python = self._filled("@nulls.present({0}, {1})", python, ascii(value.nullable))
        return self._filled(WIDENINGS.get((value.type, wanted), "{0}"), python)

    def _number(self, digits: str) -> _Typed:
        if len(digits) > _MAX_NUMBER_LENGTH:
            raise ValueError(f"a number may be at most {_MAX_NUMBER_LENGTH} characters long")
        hexadecimal = digits[:2].lower() == "0x"
        if hexadecimal or digits.isdigit():
            return _Typed(str(int(digits, 16 if hexadecimal else 10)), LONG)
        return _Typed(self._filled("@numbers.Decimal({0})", ascii(digits)), DECIMAL)

    def _name(self, path: str) -> _Typed:
        if path not in self._names:
            raise ValueError(f"unknown name {quoted(path)}{_suggestion(path, self._names)}")
        self.uses[path] = None
        python, kind = self._names[path]
        return _Typed(f"({python})", kind, path)

    def _choice(self, condition: _Typed, first: _Typed, second: _Typed) -> _Typed:
        if condition.type != BOOLEAN:
            raise ValueError(f"the condition of if must be a Boolean, but is {_a(condition.type)}")
        kind = _common("if", first, second)
        test = self.present_as(condition, BOOLEAN)
        python = f"({self._widened(first, kind)} if {test} else {self._widened(second, kind)})"
        return _Typed(python, kind, "the result of if" if first.nullable or second.nullable else "")

    def _equality(self, operator: str, left: _Typed, right: _Typed) -> _Typed:
        kind = _common(operator, left, right)
        return _Typed(f"({self._widened(left, kind)} {operator} {self._widened(right, kind)})", BOOLEAN)

    def _widened(self, value: _Typed, kind: str) -> str:
        """Null stays null."""
        if (value.type, kind) not in WIDENINGS:
            return value.python
        function = WIDENINGS[value.type, kind].removesuffix("({0})")
        return self._filled(f"@nulls.unless_null({function}, {{0}})", value.python)

    def _call(self, call: Call) -> _Typed:
        if call.name in UNSUPPORTED:
            raise ValueError(f"{call.name} is not supported: {UNSUPPORTED[call.name]}")
        signatures = OPERATORS.get(call.name) or FUNCTIONS.get(call.name)
        if not signatures:
            known = [*FUNCTIONS, "if", "msgExists"]
            raise ValueError(f"unknown function {quoted(call.name)}{_suggestion(call.name, known)}")
        arguments = [self.typed(argument) for argument in call.arguments]
        given = [argument.type for argument in arguments]
        for signature in signatures:
            if len(given) == len(signature.takes) and all(map(_fits, given, signature.takes)):
                values = map(self.present_as, arguments, signature.takes)
                return _Typed(self._filled(signature.template, *values), signature.gives)
        alike = [each for each in signatures if len(each.takes) == len(given)] or signatures
        accepted = " or ".join(_listed(signature.takes) for signature in alike)
        raise ValueError(f"{call.name} takes {accepted}, not {_listed(given)}")

    def _filled(self, template: str, *arguments: str) -> str:
        def helper(match: re.Match[str]) -> str:
            # Renamed, since the module around a formula has names of its own.
            alias = f"_formula_{match[2]}"
            self.imports.add(f"from dcnios.sidecar.expressions.{match[1]} import {match[2]} as {alias}")
            return alias

        return re.sub(r"@(\w+)\.(\w+)", helper, template).format(*arguments)


def _fits(given: str, wanted: str) -> bool:
    return given == wanted or (given, wanted) in WIDENINGS


def _common(operation: str, left: _Typed, right: _Typed) -> str:
    kinds = {left.type, right.type} - {_NULL} or {_NULL}
    if len(kinds) == 1:
        return kinds.pop()
    if kinds <= set(NUMBERS):
        return max(kinds, key=NUMBERS.index)
    raise ValueError(f"{operation} needs two values of one type, not {_listed([left.type, right.type])}")


def _a(kind: str) -> str:
    return kind if kind == _NULL else f"a {kind}"


def _listed(kinds: Iterable[str]) -> str:
    return f"({', '.join(kinds)})"


def _suggestion(word: str, known: Iterable[str]) -> str:
    spellings = {name.lower(): name for name in known}
    close = get_close_matches(word.lower(), spellings, n=1)
    return f"; did you mean {spellings[close[0]]}?" if close else ""
