"""Compiles expressions over records into a module for the sidecar."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from dcnios.formats.dictionary import Branches, Dictionary, Member, Record, Simple, Type
from dcnios.formats.expressions.compile import Compiler
from dcnios.formats.expressions.signatures import BOOLEAN
from dcnios.formats.expressions.syntax import Call, Name, Node, Written, names_in, nodes_in, spelt
from dcnios.formats.expressions.typed import CSV_ROW, Typed, member, suggestion, type_name
from dcnios.formats.generate.module import Module, constant

Report = Callable[..., None]
"""Takes a position, a key, a message, and perhaps the severity."""

# The built-in writers take these branches from a record of any type.
_FREE_BRANCHES = tuple(Member(name, Record((), others=Simple.ANY)) for name in ("JSON", "CSV"))


@dataclass(frozen=True)
class Roots:
    """What the names in an expression may start with, besides `attr`."""

    message: str | None = None
    """The type of the record at hand, which `message.TYPE` reads. None for any type that is not named."""
    other_types: str = ""
    """Why reading another type is a mistake. If it is not, any test of one is false."""
    values: Mapping[str, Type] = field(default_factory=dict)
    has_records: bool = True
    total: Callable[[Call], tuple[int, str]] | None = None
    """Registers a count or sum, and gives its number and type."""
    assigned: Collection[tuple[str, ...]] = ()
    """The paths of `target` that the steps so far may have set."""


class Program:
    def __init__(self, dictionary: Dictionary, report: Report) -> None:
        self.module = Module()
        self.dictionary = dictionary
        self.report = report

    @contextmanager
    def at(self, written: Written) -> Iterator[None]:
        """Reports a ValueError as a mistake in this expression."""
        try:
            yield
        except ValueError as error:
            self.report(written.position, written.key, str(error))

    def runtime(self, module: str, name: str) -> str:
        return self.module.library(f"dcnios.sidecar.steps.{module}", name)

    def message_type(self, name: str) -> Branches:
        known = {each.name: each.type for each in self.dictionary.messages.members}
        if name not in known:
            advice = suggestion(name, known) or (f"; there are {', '.join(known)}" if known else "")
            raise ValueError(f"no format of this workflow has the message type {name!r}{advice}")
        branches = known[name]
        if not isinstance(branches, Branches):
            return Branches(branches.members if isinstance(branches, Record) else ())
        declared = {each.name for each in branches.members}
        return Branches((*branches.members, *(each for each in _FREE_BRANCHES if each.name not in declared)))

    def formula(self, tree: Node, roots: Roots, finish: Callable[[Compiler, Node], Typed]) -> Typed:
        """Its `python` makes a Formula of the sidecar's. A mistake is a ValueError."""
        scope = _RecordScope(self, roots)
        asked = set(_asked_about(tree))
        compiler = Compiler(scope, asked)
        result = finish(compiler, tree)
        self.module.imports(compiler.imports)
        function = f"lambda rows: [{result.python} for [{', '.join(scope.operands.values())}] in rows]"
        arguments = [function, *map(constant, scope.operands)]
        optional = {str(each) for each in asked if isinstance(each, Name)}
        read = ((root, path) for root, path, _, shown in scope.operands if shown not in optional)
        if needs := [(root, path) for root, path in read if self.needs_column(root, path, roots)]:
            made = f"{self.runtime('csv_formula', 'CsvFormula')}({', '.join(arguments)}, needs={needs!a})"
            return replace(result, python=made)
        return replace(result, python=f"{self.runtime('formulas', 'Formula')}({', '.join(arguments)})")

    def needs_column(self, root: str, path: tuple[str, ...], roots: Roots) -> bool:
        """Whether it is a CSV file's column. One that a step sets, if only for some records, is not."""
        if root == "source":
            return self.dictionary.find((roots.message or "", *path[:-1])) == CSV_ROW
        target = roots.values.get("target")
        if root != "target" or path in roots.assigned or not isinstance(target, Branches):
            return False
        return replace(self.dictionary, messages=target).find(path[:-1]) == CSV_ROW

    def value(self, tree: Node, roots: Roots) -> Typed:
        """A formula of whatever type the expression has. It may give null."""
        return self.formula(tree, roots, Compiler.typed)

    def origin(self, name: Name, roots: Roots) -> tuple[str, tuple[str, ...], Type | None] | None:
        """The root, path and type of the value that a name reads, if it reads one."""
        scope = _RecordScope(self, roots)
        shape = Compiler(scope).typed(name).shape
        return next(((root, path, shape) for root, path, _, _ in scope.operands), None)

    def condition(self, tree: Node, roots: Roots) -> str:
        return self.formula(tree, roots, lambda c, node: Typed(c.giving(node, BOOLEAN), BOOLEAN)).python

    def by_type(self, tree: Node, compile_for: Callable[[Roots], str]) -> str:
        """Python for a dict of formulas: one per type that the expression names, and under None the rest."""
        paths = (name.path for name in names_in(tree))
        named = dict.fromkeys(path[1] for path in paths if path[0] == "message" and len(path) > 1)
        formulas = (f"{constant(each)}: {compile_for(Roots(each))}" for each in (None, *named))
        return f"{{{', '.join(formulas)}}}"


def _asked_about(node: Node) -> Iterator[Node]:
    """The parts that an expression expects may have no value."""
    for call in (each for each in nodes_in(node) if isinstance(each, Call)):
        if call.name == "msgExists" or (call.name in ("==", "!=") and Name(("null",)) in call.arguments):
            yield from nodes_in(call)


class _RecordScope:
    def __init__(self, program: Program, roots: Roots) -> None:
        self.dictionary = program.dictionary
        self.operands: dict[tuple[str, tuple[str, ...], str, str], str] = {}
        self._program = program
        self._roots = roots

    def name(self, name: Name) -> Typed:
        (root, *path), roots = name.path, self._roots
        if root == "attr" and path:
            return self._operand(root, [".".join(path)], Simple.STRING, name)
        if root in roots.values:
            return self._operand(root, path, self._shape(roots.values[root], name, 1), name)
        if root == "message" and path and roots.has_records:
            shape = self._shape(self._program.message_type(path[0]), name, 2)
            if path[0] == roots.message:
                return self._operand("source", path[1:], shape, name)
            if roots.other_types:
                raise ValueError(f"{name} cannot be read: {roots.other_types}")
            return Typed("None", type_name(shape), str(name), shape, elsewhere=True)
        starts = [*roots.values, *["message.TYPE"] * roots.has_records, "attr.NAME"]
        advice = 'text needs quotes, as in "text"; ' if not path else ""
        raise ValueError(f"unknown name {str(name)!r}; {advice}here a name starts with {' or '.join(starts)}")

    def exists(self, name: Name) -> Typed:
        """It needs no value, so it works on columns for a branch too."""
        alone = _RecordScope(self._program, self._roots)
        alone.name(name)
        tests = (
            f"({self._variable((root, path, 'Presence', shown))} is not None)"
            for root, path, _, shown in alone.operands
        )
        return Typed(next(tests, "False"), BOOLEAN)

    def total(self, call: Call) -> Typed:
        if not self._roots.total:
            raise ValueError(f"{call.name} cannot be used here. It works in a Map, once records have come")
        number, kind = self._roots.total(call)
        shown = f"{call.name}({next(map(str, names_in(call)), '')})"
        return Typed(self._variable(("total", (str(number),), kind, shown)), kind)

    def _shape(self, shape: Type, name: Name, known: int) -> Type:
        for depth in range(known, len(name.path)):
            shape = member(self.dictionary, shape, name.path[depth], spelt(name.path[:depth]))
        return shape

    def _operand(self, root: str, path: list[str], shape: Type, name: Name) -> Typed:
        kind = type_name(shape)
        return Typed(self._variable((root, tuple(path), kind, str(name))), kind, str(name), shape)

    def _variable(self, operand: tuple[str, tuple[str, ...], str, str]) -> str:
        return self.operands.setdefault(operand, f"v{len(self.operands)}")
