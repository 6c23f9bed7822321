"""Checks an expression's types and writes it as Python.

Its text reaches the Python only as literals made by `ascii` and `int`, so it is never code.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from keyword import iskeyword

from dcnios.compiler.dictionary import Array, Dictionary, RecordType, Simple, Type, is_row
from dcnios.compiler.expressions.cells import read_cell, with_cells_read
from dcnios.compiler.expressions.patterns import prepared, reads_a_day
from dcnios.compiler.expressions.signatures import (
    ANY,
    ARRAY,
    BOOLEAN,
    BRANCH,
    DAY_AS_TEXT,
    DECIMAL,
    FUNCTIONS,
    LONG,
    NULL,
    NUMBERS,
    OPERATORS,
    PYTHON_TYPES,
    STRING,
    UNSUPPORTED,
    WIDENINGS,
    Scope,
    Signature,
    Typed,
    a,
    fits,
    member,
    suggestion,
    type_name,
)
from dcnios.compiler.expressions.syntax import Call, Name, Node, NumberLiteral, TextLiteral, parse
from dcnios.compiler.module import Module
from dcnios.sidecar.codecs.errors import quoted
from dcnios.sidecar.host.messages import RESULTS

_MAX_NUMBER_LENGTH = 100
_LONG_LIMIT = 1 << 63
_FALSE = Typed("False", BOOLEAN)
_KEYWORDS: dict[tuple[str, ...], Typed] = {
    ("true",): Typed("True", BOOLEAN),
    ("false",): _FALSE,
    ("null",): Typed("None", NULL, "null"),
}
_LOGICAL = ("&&", "||", "!")
_ON_BITS = ("&", "^", "|")
_ORDERINGS = ("<", ">", "<=", ">=")
_ON_NUMBERS = (*_ORDERINGS, "==", "!=", "+", "-", "*", "/", "%")
_RESULTS = [Name(("attr", name)) for name in RESULTS]
_IN_JSON = (DECIMAL, STRING, BOOLEAN)
_WHOLE_CONSTANT = re.compile(r"\([0-9]+\)")


class Compiler:
    """This compiles a tree. A mistake is a ValueError, and so is a failure of the Python at run time."""

    def __init__(self, scope: Scope, module: Module, optional: Collection[Node] = ()) -> None:
        self._optional = optional
        self._scope = scope
        self._module = module
        self.recordings: dict[tuple[str, str], str] = {}
        """For some Python and a field's type, this has quicker Python for the value that a record holds."""

    def typed(self, node: Node) -> Typed:
        match node:
            case NumberLiteral(digits):
                return self._number(digits)
            case Call("-", (NumberLiteral(digits),)) if _whole(digits) == _LONG_LIMIT:
                return Typed(f"({-_LONG_LIMIT})", LONG)
            case TextLiteral(value):
                return Typed(ascii(value), STRING)
            case Name(path):
                return _KEYWORDS.get(path) or _across_types(self._scope.name(node))
            case Call("count" | "sum"):
                return self._scope.total(node)
            case Call("msgExists", (Name() as name,)):
                return self._scope.exists(name)
            case Call("msgExists", (Call("[]") as item,)):
                return self.typed(Call("!=", (item, Name(("null",)))))
            case Call("msgExists"):
                raise ValueError("msgExists takes one name")
            case Call("if", (condition, first, second)):
                values = with_cells_read("if", [self.typed(first), self.typed(second)], self._module)
                return self._choice(read_cell(self.typed(condition), BOOLEAN, self._module, False), *values)
            case Call("if"):
                raise ValueError("if takes a condition and two values")
            case Call("coalesce", (_, _, *_) as values):
                return self._first_present(list(map(self.typed, values)))
            case Call("coalesce"):
                raise ValueError("coalesce takes two or more values")
        arguments = list(map(self._bits if _takes_masks(node) else self.typed, node.arguments))
        arguments = with_cells_read(node.name, arguments, self._module)
        if node.name in _LOGICAL:
            arguments = list(map(_as_condition, arguments))
        return _across_types(self._with_results(node, arguments), *arguments)

    def present_as(self, value: Typed, wanted: str) -> str:
        """Return Python for the value as this type. It fails at run time if the value is null."""
        python = value.python
        if value.type == ANY:
            return conversion("required", python, wanted, value.nullable or "the value", self._module)
        if value.nullable and _is_variable(python):
            template = "({0} if {0} is not None else @conversions.absent({1}))"
            python = self._module.fill(template, python, ascii(value.nullable))
        elif value.nullable:
            python = self._module.fill(
                "@conversions.required({0}, 'Any', {1})", python, ascii(value.nullable)
            )
        if (value.type, wanted) not in WIDENINGS:
            return python
        widened = self._module.fill(WIDENINGS[value.type, wanted], python)
        return self._module.define("constant", widened) if _WHOLE_CONSTANT.fullmatch(python) else widened

    def widened(self, value: Typed, wanted: str) -> str:
        """Return Python for the value as this type. Null stays null."""
        if value.type == ANY and wanted != NULL:
            return self._read(value.python, wanted, value.nullable or "the value")
        if (value.type, wanted) not in WIDENINGS:
            return value.python
        if not value.nullable:
            return self.present_as(value, wanted)
        function = WIDENINGS[value.type, wanted].removesuffix("({0})")
        return self._module.fill(f"@conversions.unless_null({function}, {{0}})", value.python)

    def as_required(self, node: Node, wanted: str) -> str:
        """Compile a tree that must give the `wanted` type, and never null."""
        result = read_cell(self.typed(node), wanted, self._module, may_be_null=False)
        if not (fits(result.type, wanted) or result.type == ANY):
            raise ValueError(f"the formula must give {a(wanted)}, but gives {a(result.type)}")
        return self.present_as(_as_condition(result) if wanted == BOOLEAN else result, wanted)

    def _with_results(self, call: Call, arguments: Sequence[Typed]) -> Typed:
        """A task's result is text, and a number beside one. If there is none, no comparison of size holds."""
        are_results = [each in _RESULTS for each in call.arguments]
        is_numeric = all(are_results) or any(each.type in NUMBERS for each in arguments)
        if not (call.name in _ON_NUMBERS and any(are_results) and is_numeric):
            return self._applied(call, arguments)
        operands, present = list(arguments), []
        for place in compress(range(len(arguments)), are_results):
            text = arguments[place]
            number = self._module.fill("@conversions.result({0}, {1})", text.python, ascii(text.nullable))
            operands[place] = Typed(number, LONG, text.nullable)
            present.append(f"{number} is not None")
        applied = self._applied(call, operands)
        if call.name in _ORDERINGS:
            return replace(applied, python=f"({' and '.join([*present, applied.python])})")
        return applied

    def _applied(self, call: Call, arguments: Sequence[Typed]) -> Typed:
        if call.name in ("==", "!="):
            return self._equality(call.name, *arguments)
        if call.name == "[]" and arguments[0].type in (ARRAY, BRANCH, ANY):
            return self._item(arguments[0], arguments[1], call)
        if call.name == "toString" and [each.shape for each in arguments] == [Simple.DATE]:
            return self._call(call, DAY_AS_TEXT, arguments)
        if call.name in UNSUPPORTED:
            raise ValueError(f"{call.name} is not supported: {UNSUPPORTED[call.name]}")
        signatures = OPERATORS.get(call.name) or FUNCTIONS.get(call.name)
        if not signatures:
            known = [*FUNCTIONS, "if", "coalesce", "msgExists", "count", "sum"]
            raise ValueError(f"unknown function {quoted(call.name)}{suggestion(call.name, known)}")
        alike = [each for each in signatures if len(each.takes) == len(arguments)]
        given = [argument.type for argument in arguments]
        fitting = [
            each
            for each in alike
            if all(g == ANY or fits(g, t) for g, t in zip(given, each.takes, strict=True))
        ]
        if not fitting:
            accepted = " or ".join(_listed(signature.takes) for signature in alike or signatures)
            raise ValueError(f"{call.name} takes {accepted}, not {_listed(given)}")
        found = (
            self._chosen_at_run_time(call, fitting, arguments)
            if ANY in given
            else self._call(call, fitting[0], arguments)
        )
        is_day = _gives_a_day(call.name, arguments) or reads_a_day(call)
        return replace(found, shape=Simple.DATE) if is_day else found

    def _call(self, call: Call, signature: Signature, arguments: Sequence[Typed]) -> Typed:
        values = prepared(call, list(map(self.present_as, arguments, signature.takes)), self._module)
        nullable = f"the result of {call.name}" if signature.can_give_null else ""
        python = self._module.fill(signature.template, *values)
        if signature.recording:
            kind, template = signature.recording
            self.recordings[python, kind] = self._module.fill(template, *values)
        return Typed(python, signature.gives, nullable, signature.shape)

    def _chosen_at_run_time(
        self, call: Call, fitting: Sequence[Signature], arguments: Sequence[Typed]
    ) -> Typed:
        """Choose among the signatures by what the first value of the type Any turns out to be."""
        index = [argument.type for argument in arguments].index(ANY)
        possible = [each for each in fitting if each.takes[index] in _IN_JSON]
        if not any(each.takes[index] == DECIMAL for each in possible):
            possible += [each for each in fitting if each.takes[index] in NUMBERS][:1]
        if len(possible) < 2:
            return self._call(call, (possible or fitting)[0], arguments)
        names = [each.python if _is_variable(each.python) else f"a{n}" for n, each in enumerate(arguments)]
        local = [replace(each, python=name) for each, name in zip(arguments, names, strict=True)]
        python = (first := self._call(call, possible[0], local)).python
        for each in possible[1:]:
            kind = each.takes[index]
            test = "@conversions.kind_of({0}) == 'Decimal'" if kind in NUMBERS else "type({0}) is {1}"
            test = self._module.fill(test, names[index], PYTHON_TYPES.get(kind, ""))
            python = f"{self._call(call, each, local).python} if {test} else {python}"
        # What is not a variable yet becomes a parameter, so that it is computed once.
        if bound := {n: each.python for n, each in zip(names, arguments, strict=True) if n != each.python}:
            python = f"(lambda {', '.join(bound)}: {python})({', '.join(bound.values())})"
        gives = {each.gives for each in possible}
        return Typed(f"({python})", gives.pop() if len(gives) == 1 else ANY, first.nullable)

    def _item(self, owner: Typed, index: Typed, call: Call) -> Typed:
        written = call.arguments[1]
        dictionary, shown = self._scope.dictionary, owner.nullable or "the value"
        shape: Type | None = Simple.ANY
        if owner.type == BRANCH and owner.shape and isinstance(written, TextLiteral):
            shape = member(dictionary, owner.shape, written.value, shown)
        elif owner.type == BRANCH:
            shape = owner.shape.others if isinstance(owner.shape, RecordType) else None
        elif isinstance(owner.shape, Array):
            shape = dictionary.resolve(owner.shape.item)
        wanted = {ARRAY: (LONG,), BRANCH: (STRING,)}.get(owner.type, (LONG, STRING))
        if shape is None or index.type not in (*wanted, ANY):
            advice = "; convert it with toLong(…)" if LONG in wanted and index.type in NUMBERS else ""
            raise ValueError(
                f"{shown} is {a(owner.type)}, and cannot be indexed by this {index.type}{advice}"
            )
        shown += f".{written.value}" if isinstance(written, TextLiteral) else "[…]"
        of_row = "optional_cell" if call in self._optional else "csv_cell"
        template = f"@conversions.{of_row if is_row(owner.shape) else 'item'}({{0}}, {{1}})"
        python = self._module.fill(template, owner.python, self.present_as(index, index.type))
        return Typed(
            self._read(python, type_name(shape), shown), type_name(shape), shown, shape, is_cell=owner.is_cell
        )

    def _read(self, python: str, kind: str, shown: str) -> str:
        return python if kind == ANY else conversion("as_type", python, kind, shown, self._module)

    def _number(self, digits: str) -> Typed:
        whole = _whole(digits)
        if whole is not None and whole < _LONG_LIMIT:
            return Typed(f"({whole})", LONG)
        exact = self._module.fill("@functions.Decimal({0})", ascii(whole or digits))
        return Typed(self._module.define("constant", exact), DECIMAL)

    def _bits(self, node: Node) -> Typed:
        """Read a mask with the highest of the 64 bits set as the negative Long that has those bits."""
        if isinstance(node, NumberLiteral) and (whole := _whole(node.digits)) and whole // _LONG_LIMIT == 1:
            return Typed(f"({whole - 2 * _LONG_LIMIT})", LONG)
        return self.typed(node)

    def _choice(self, condition: Typed, first: Typed, second: Typed) -> Typed:
        if condition.type not in (BOOLEAN, ANY):
            raise ValueError(f"the condition of if must be a Boolean, but is {a(condition.type)}")
        return self._either("if", self.present_as(_as_condition(condition), BOOLEAN), first, second)

    def _first_present(self, values: Sequence[Typed]) -> Typed:
        """An empty cell counts as null, since a CSV file has no other way to say so."""
        *earlier, result = with_cells_read("coalesce", values, self._module)
        for value in reversed(earlier):
            variable = self._module.identifier("present")
            test = f"({variable} := {value.python}){'' if value.is_cell else ' is not None'}"
            first = replace(value, python=variable, nullable="" if value.type != ANY else value.nullable)
            either = self._either("coalesce", test, first, result)
            result = replace(either, nullable=value.nullable and result.nullable and either.nullable)
        return result

    def _either(self, function: str, test: str, first: Typed, second: Typed) -> Typed:
        kind = ANY if ANY in (first.type, second.type) else _common(function, first, second)
        python = f"({self.widened(first, kind)} if {test} else {self.widened(second, kind)})"
        nullable = f"the result of {function}" if first.nullable or second.nullable else ""
        shape = first.shape or second.shape if kind in (BRANCH, ARRAY) else None
        if shape and (second.shape or shape) != shape:
            raise ValueError(f"{function} needs two values of one type, and these have different fields")
        if _gives_a_day("if", (first, second)):
            shape = Simple.DATE
        return Typed(python, kind, nullable, shape, first.elsewhere and second.elsewhere)

    def _equality(self, operator: str, left: Typed, right: Typed) -> Typed:
        kinds = {left.type, right.type}
        if NULL not in kinds and kinds & {BRANCH, ARRAY}:
            raise ValueError(f"{operator} compares single values, not {_listed([left.type, right.type])}")
        if kinds == {ANY}:
            same = self._module.fill("@conversions.same({0}, {1})", left.python, right.python)
            return Typed(same if operator == "==" else f"(not {same})", BOOLEAN)
        if ANY in kinds:
            kind = DECIMAL if LONG in kinds else (kinds - {ANY}).pop()
        else:
            kind = _common(operator, left, right)
        return Typed(f"({self.widened(left, kind)} {operator} {self.widened(right, kind)})", BOOLEAN)


def conversion(function: str, python: str, kind: str, shown: str, module: Module) -> str:
    """Return a call of `as_type` or `required`, which a variable of the usual Python type skips."""
    template = f"@conversions.{function}({{0}}, {{1}}, {{2}})"
    if _is_variable(python) and kind in PYTHON_TYPES:
        whole = "@functions.to_decimal({0}) if type({0}) is int else " if kind == DECIMAL else ""
        template = f"({{0}} if type({{0}}) is {PYTHON_TYPES[kind]} else {whole}{template})"
    return module.fill(template, python, ascii(kind), ascii(shown))


def _is_variable(python: str) -> bool:
    return python.isidentifier() and not iskeyword(python)


def _whole(digits: str) -> int | None:
    """Return the integer, or None if it is written with a point or an exponent."""
    if len(digits) > _MAX_NUMBER_LENGTH:
        raise ValueError(f"a number may be at most {_MAX_NUMBER_LENGTH} characters long")
    if digits[:2].lower() == "0x":
        return int(digits, 16)
    return int(digits) if digits.isdigit() else None


def _takes_masks(call: Call) -> bool:
    """A mask is also what the result of masking is compared with."""
    tested = call.arguments if call.name in ("==", "!=") else (call,)
    return any(isinstance(each, Call) and each.name in _ON_BITS for each in tested)


def _across_types(result: Typed, *operands: Typed) -> Typed:
    """Make a result false or null if it reads another message type than the record's."""
    if not any(each.elsewhere for each in (result, *operands)):
        return result
    if result.type == BOOLEAN:
        return _FALSE
    return replace(result, python="None", nullable=result.nullable or "the value", elsewhere=True)


def _gives_a_day(function: str, arguments: Sequence[Typed]) -> bool:
    if function in ("if", "min", "max", "dtAddDays"):
        return {each.recorded_as for each in arguments} - {LONG, NULL} == {"Date"}
    return function == "toDate"


def _as_condition(value: Typed) -> Typed:
    return _FALSE if value.elsewhere and value.type == ANY else value


def _common(operation: str, left: Typed, right: Typed) -> str:
    kinds = {left.type, right.type} - {NULL} or {NULL}
    if len(kinds) == 1:
        return kinds.pop()
    if kinds <= set(NUMBERS):
        return max(kinds, key=NUMBERS.index)
    raise ValueError(f"{operation} needs two values of one type, not {_listed([left.type, right.type])}")


def _listed(kinds: Iterable[str]) -> str:
    return f"({', '.join(kinds)})"


@dataclass(frozen=True)
class GrammarFormula:
    python: str
    uses: tuple[str, ...]


def compile_formula(
    module: Module, text: str, names: Mapping[str, tuple[str, str]], wanted: str
) -> GrammarFormula:
    """Compile a grammar's formula. `names` gives each name's Python expression and type.

    A mistake is a ValueError. The result gives a `wanted` that is never None, or raises ValueError.
    """
    scope = _ListedNames(names)
    python = Compiler(scope, module).as_required(parse(text), wanted)
    return GrammarFormula(python, tuple(scope.uses))


class _ListedNames:
    def __init__(self, names: Mapping[str, tuple[str, str]]) -> None:
        self.dictionary = Dictionary()
        self.uses: dict[str, None] = {}
        self._names = names

    def name(self, name: Name) -> Typed:
        path = ".".join(name.path)
        if path not in self._names:
            raise ValueError(f"unknown name {quoted(path)}{suggestion(path, self._names)}")
        self.uses[path] = None
        python, kind = self._names[path]
        return Typed(f"({python})", kind, path)

    def exists(self, name: Name) -> Typed:
        return Typed(f"({self.name(name).python} is not None)", "Boolean")

    def total(self, call: Call) -> Typed:
        raise ValueError(f"{call.name} works only in a Map")
