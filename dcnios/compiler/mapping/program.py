"""Turns expressions on records into Python statements, for a Map and for `where` and `when`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import NamedTuple

from dcnios.compiler.dictionary import UNKNOWN, Branches, Dictionary, Member, RecordType, Simple, Type, is_row
from dcnios.compiler.expressions.compile import Compiler, conversion
from dcnios.compiler.expressions.signatures import (
    ANY,
    ARRAY,
    BOOLEAN,
    BRANCH,
    LONG,
    NULL,
    STRING,
    Typed,
    member,
    suggestion,
    type_name,
)
from dcnios.compiler.expressions.syntax import Call, Name, Node, Written, names_in, nodes_in, spelt
from dcnios.compiler.mapping.record_fields import arriving, find_field, has_columns, is_table, message_types
from dcnios.compiler.module import Module, constant, indent
from dcnios.sidecar.codecs.table.names import ROW_BRANCHES
from dcnios.sidecar.expressions.branches import ANY_BRANCH
from dcnios.sidecar.host.code import Code
from dcnios.sidecar.transforms.formula import Condition, OpenField

Report = Callable[..., None]
"""This function takes a position, a key, a message, and perhaps the severity."""

# The built-in writers take these branches from a record of any type.
_FREE_BRANCHES = tuple(Member(name, RecordType((), others=Simple.ANY)) for name in ("JSON", "CSV"))


class Variable(NamedTuple):
    python: str
    shape: Type
    can_change: bool = False
    """This is true if it is, or may be part of, a record that a Map is still building."""


@dataclass(frozen=True)
class Roots:
    """This says what the names in an expression may start with, besides `attr`."""

    message: str | None = None
    """This is the type of the record at hand, or None for any type that the expression does not name."""
    other_types: str = ""
    """This says why reading another type is a mistake. If it is empty, any test of another type is false."""
    variables: Mapping[str, Variable] = field(default_factory=dict)
    has_records: bool = True
    total: Callable[[Call], Typed] | None = None
    """This function registers a count or sum, and returns its variable."""
    assigned: set[tuple[str, ...]] = field(default_factory=set)
    """The steps so far may have set these paths of `target`. The empty path stands for all."""
    computed: Mapping[str, Typed] | None = None
    """A Map's `fields` have given these values so far, as a record holds them. `target.NAME` reads one."""
    loops: int = 0
    is_in_loop: bool = False
    """This is true if a step may run more than once for one target."""


@dataclass
class Block:
    """A block's statements find the record's branches in `source` and the attributes in `attr`."""

    lines: list[str] = field(default_factory=list)
    values: dict[str, str] = field(default_factory=dict)
    """These variables hold the expressions that were computed, so that nothing is read twice."""
    branches: dict[tuple[str, ...], str] = field(default_factory=dict)
    """These variables hold the branches that a target has copied, and so may change."""

    def add(self, *lines: str) -> None:
        self.lines += lines

    @contextmanager
    def under(self, header: str) -> Iterator["Block"]:
        """Add a block that may not run. Its variables are forgotten, and so is any branch it replaces."""
        inner = Block([], dict(self.values), dict(self.branches))
        yield inner
        self.add(header, *indent(inner.lines or ["pass"]))
        self.branches = {
            path: each for path, each in self.branches.items() if inner.branches.get(path) == each
        }

    def attempt(self, lines: Sequence[str], on_error: str) -> None:
        if lines:
            self.add("try:", *indent(lines), "except ValueError as error:", f"    {on_error}")


class StepCompiler:
    """This builds the Python module of one step. A mistake in an expression is a ValueError."""

    def __init__(self, dictionary: Dictionary, report: Report, label: str = "") -> None:
        """A step that may share a loop with others gives its label."""
        self.module = Module(label and f"_{sha256(ascii(label).encode()).hexdigest()[:12]}")
        self.dictionary = dictionary
        self.report = report

    @contextmanager
    def at(self, written: Written) -> Iterator[None]:
        """Report a ValueError as a mistake in this expression."""
        try:
            yield
        except ValueError as error:
            self.report(written.position, written.key, str(error))

    def message_type(self, name: str) -> Branches:
        known = {each.name: each.type for each in self.dictionary.messages.members}
        if name not in known:
            advice = suggestion(name, known) or (f"; there are {', '.join(known)}" if known else "")
            raise ValueError(f"no format of this workflow has the message type {name!r}{advice}")
        branches = known[name]
        if not isinstance(branches, Branches):
            return Branches(branches.members if isinstance(branches, RecordType) else ())
        declared = {each.name for each in branches.members}
        return Branches((*branches.members, *(each for each in _FREE_BRANCHES if each.name not in declared)))

    def formula(self, body: Block) -> Code:
        """Finish the module for a `Formula`. The body appends one record's value to `results`."""
        function = Block(["results = []"])
        with function.under("for message, source in records:") as loop:
            loop.attempt(body.lines, "results.append(fail(len(results), error))")
        return self.code("evaluate(records, attr, reached, fail)", [*function.lines, "return results"])

    def code(self, signature: str, lines: Iterable[str]) -> Code:
        self.module.add([f"def {signature}:", *indent(lines)])
        return Code(self.module.source())


class CompiledExpression(Compiler):
    """This compiles one expression. The statements that read and check its operands go into the block."""

    def __init__(self, program: StepCompiler, tree: Node, roots: Roots, block: Block) -> None:
        self.tree = tree
        self.scope = _RecordScope(program, roots, block, tree)
        super().__init__(self.scope, program.module, self.scope.optional)
        self._watched: list[Node] = []

    def typed(self, node: Node) -> Typed:
        result = super().typed(node)
        if node in self._watched:
            fields = filter(None, map(self.scope.open_fields.get, names_in(node)))
            notes = [f"reached.add({constant(each.key)}) or " for each in dict.fromkeys(fields)]
            return replace(result, python=f"({''.join(notes)}{result.python})")
        return result

    def value(self) -> Typed:
        """Compile the expression as whatever type it has. It may give null."""
        return self.typed(self.tree)

    def as_recorded(self) -> Typed:
        """Compile the expression's value as a record holds it. A copy of a field keeps its spelling."""
        if isinstance(self.tree, Name) and len(self.tree.path) > 1:
            return self.scope.as_recorded(self.tree)
        value = self.value()
        return replace(value, python=self.recorded(value.python, value.recorded_as))

    def condition(self) -> str:
        return self.as_required(self.tree, BOOLEAN)

    def watched_condition(self) -> str:
        """Compile a condition whose tests note in `reached` which undeclared fields they read."""
        self._watched = _tests_in(self.tree)
        return self.condition()

    def recorded(self, python: str, kind: str) -> str:
        """Return Python for a computed value as a record holds it."""
        if kind in (STRING, LONG, BOOLEAN, BRANCH, ARRAY, NULL):
            return python
        if direct := self.recordings.get((python, kind)):
            return direct
        return self._module.fill("@conversions.recorded({0}, {1})", python, constant(kind))


def _tests_in(node: Node) -> list[Node]:
    if isinstance(node, Call) and node.name in ("&&", "||", "!"):
        return [test for argument in node.arguments for test in _tests_in(argument)]
    return [node]


def _arguments_of(node: Node, is_wanted: Callable[[Call], bool]) -> set[Node]:
    calls = (each for each in nodes_in(node) if isinstance(each, Call) and is_wanted(each))
    return {each for call in calls for each in nodes_in(call)}


def _is_null_test(call: Call) -> bool:
    return call.name in ("==", "!=") and Name(("null",)) in call.arguments


class _RecordScope:
    def __init__(self, program: StepCompiler, roots: Roots, block: Block, tree: Node) -> None:
        self.dictionary = program.dictionary
        self.operands: dict[str, str] = {}
        """These variables hold the names that were read."""
        self.open_fields: dict[Name, OpenField] = {}
        """No format declares these fields, so only the data can show a misspelling."""
        self._tested = _arguments_of(tree, lambda call: call.name in ("msgExists", "coalesce"))
        self.optional = self._tested | _arguments_of(tree, _is_null_test)
        """The expression expects that these parts may have no value."""
        self._program = program
        self._roots = roots
        self._block = block

    def name(self, name: Name) -> Typed:
        value = self.as_recorded(name)
        if value.elsewhere or value.type == ANY or name.path[0] == "attr":
            return value
        read = "as_cell" if value.is_cell else "as_type"
        converted = conversion(read, value.python, value.type, str(name), self._program.module)
        self.operands[str(name)] = variable = self._variable(converted)
        return replace(value, python=variable)

    def as_recorded(self, name: Name) -> Typed:
        """Read a name's value as the record has it, unchecked."""
        (root, *path), roots = name.path, self._roots
        if root == "attr" and path:
            return self._operand(self._member("attr", ".".join(path)), Simple.STRING, name)
        if root in roots.variables:
            return self._field(roots.variables[root], name, 1)
        if root == "record" and path and roots.has_records:
            return self._of_record(name)
        if root == "target" and len(path) == 1 and roots.computed is not None:
            if path[0] not in roots.computed:
                raise ValueError(f"no field before this one is named {path[0]!r}; read record instead")
            return replace(roots.computed[path[0]], nullable=str(name))
        if root == "message" and path and roots.has_records:
            record = Variable("source", self._program.message_type(path[0]))
            if path[0] == roots.message:
                return self._field(record, name, 2)
            shape = self._shapes(record.shape, name, 2)[-1]
            if roots.other_types:
                raise ValueError(f"{name} cannot be read: {roots.other_types}")
            return Typed("None", type_name(shape), str(name), shape, elsewhere=True)
        starts = [*roots.variables, *["record.FIELD", "message.TYPE"] * roots.has_records, "attr.NAME"]
        advice = 'text needs quotes, as in "text"; ' if not path else ""
        raise ValueError(f"unknown name {str(name)!r}; {advice}here a name starts with {' or '.join(starts)}")

    def exists(self, name: Name) -> Typed:
        value = self.as_recorded(name)
        return Typed("False" if value.elsewhere else f"({value.python} is not None)", BOOLEAN)

    def total(self, call: Call) -> Typed:
        if not self._roots.total:
            raise ValueError(f"{call.name} cannot be used here. It works in a Map, once records have come")
        total = self._roots.total(call)
        self.operands[f"{call.name}({next(map(str, names_in(call)), '')})"] = total.python
        return total

    def record_fields(self) -> str:
        """Return a variable that holds the record's fields. It is a dict if they are its only branch."""
        if "record" not in self._block.values:
            self._block.values["record"] = fields = self._program.module.identifier("fields")
            across = self._program.module.fill("@branches.AllBranches")
            self._block.add("try:", f"    ({fields},) = source.values()")
            self._block.add("except ValueError:", f"    {fields} = None")
            self._block.add(f"if type({fields}) is not dict: {fields} = {across}(source)")
        return self._block.values["record"]

    def _of_record(self, name: Name) -> Typed:
        message = self._roots.message
        own = find_field(self.dictionary, message, name)
        found = own or find_field(self.dictionary, None, name)
        assert found
        shapes = self._shapes(found.shape, name, 2)
        if not own:
            if self._roots.other_types:
                raise ValueError(f"{name} cannot be read: {self._roots.other_types}")
            return Typed("None", type_name(shapes[-1]), str(name), shapes[-1], elsewhere=True)
        fields, first = self.record_fields(), constant(name.path[1])
        value = self._member(fields, name.path[1])
        for branch in dict.fromkeys(arriving(self.dictionary, message)):
            if is_table(branch) or branch.name in ROW_BRANCHES:
                is_needed = (
                    has_columns(branch.name, branch.type)
                    and not own.is_declared
                    and name not in self.optional
                )
                cell = self._cell(f"source.get({constant(branch.name)})", name.path[1], is_needed)
                self._block.add(f"if {value} is None and {first} not in {fields}: {value} = {cell}")
        for step in name.path[2:]:
            value = self._member(self._branch(value), step)
        is_open = not (_declares(shapes[-2], name.path[-1]) if name.path[2:] else own.is_declared)
        if is_open and not (own.is_cell and own.shape is Simple.STRING) and name not in self._tested:
            self.open_fields[name] = OpenField(ANY_BRANCH, name.path[1:], str(name))
        return replace(self._operand(value, shapes[-1], name), is_cell=own.is_cell)

    def _field(self, root: Variable, name: Name, start: int) -> Typed:
        """Follow the name's path from `start`, which is where the root ends."""
        path, shapes = name.path[start:], self._shapes(root.shape, name, start)
        if not path:
            return self._operand(root.python, root.shape, name)
        owner = root.python if isinstance(root.shape, Branches) else self._branch(root.python)
        value = self._member(owner, path[0], root.can_change)
        for step in path[1:]:
            owner = self._branch(value)
            value = self._member(owner, step, root.can_change)
        is_assigned = name.path[0] == "target" and path in self._roots.assigned
        is_needed = has_columns(name.path[-2], shapes[-2]) and name not in self.optional and not is_assigned
        if is_row(shapes[-2]) or name.path[-2] in ROW_BRANCHES:
            self._block.add(f"if {value} is None: {value} = {self._cell(owner, path[-1], is_needed)}")
        if not is_needed and name not in self._tested and not _declares(shapes[-2], path[-1]):
            self.open_fields[name] = OpenField(self._roots.message, path, str(name))
        return self._operand(value, shapes[-1], name)

    def _cell(self, row: str, column: str, is_needed: bool) -> str:
        """Return Python that looks for a column in any letter case, after its exact name has failed."""
        function = "csv_cell" if is_needed else "optional_cell"
        return self._program.module.fill(f"@conversions.{function}({{0}}, {{1}})", row, constant(column))

    def _branch(self, value: str) -> str:
        nothing = self._program.module.fill("@conversions.NO_BRANCH")
        return self._variable(f"{value} if type({value}) is dict else {nothing}")

    def _member(self, owner: str, name: str, can_change: bool = False) -> str:
        return self._variable(f"{owner}.get({constant(name)})", can_change)

    def _variable(self, python: str, can_change: bool = False) -> str:
        if can_change or python not in self._block.values:
            self._block.values[python] = variable = self._program.module.identifier("value")
            self._block.add(f"{variable} = {python}")
        return self._block.values[python]

    def _shapes(self, root: Type, name: Name, start: int) -> Sequence[Type]:
        shapes = [root]
        for depth in range(start, len(name.path)):
            shapes.append(member(self.dictionary, shapes[-1], name.path[depth], spelt(name.path[:depth])))
            if depth == start and name.path[depth] in ROW_BRANCHES and name.path[0] in ("source", "message"):
                shapes[-1] = self._arriving_row(name.path[depth]) or shapes[-1]
        return shapes

    def _arriving_row(self, branch: str) -> Type | None:
        """The dictionary has the columns of all formats of rows, but perhaps only one of them comes here."""
        come = {each.type for each in arriving(self.dictionary) if each.name in (branch, UNKNOWN.name)}
        return come.pop() if len(come) == 1 and is_row(*come) else None

    def _operand(self, variable: str, shape: Type, name: Name) -> Typed:
        self.operands.setdefault(str(name), variable)
        return Typed(variable, type_name(shape), str(name), shape)


def _declares(owner: Type, name: str) -> bool:
    return isinstance(owner, RecordType | Branches) and any(each.name == name for each in owner.members)


def compile_condition(written: Written, label: str, dictionary: Dictionary, report: Report) -> Condition:
    program = StepCompiler(dictionary, report)
    body, fields = condition_block(program, written, "results.append({})")
    return Condition(label, program.formula(body), fields)


def condition_block(program: StepCompiler, written: Written, use: str) -> tuple[Block, tuple[OpenField, ...]]:
    """Compile a condition once for each message type that it names, and once for all other types.

    `use` is the statement that takes the verdict. The undeclared fields that are read come with the block.
    """
    body = Block()
    fields: list[OpenField] = []

    def add_test(roots: Roots, block: Block) -> None:
        expression = CompiledExpression(program, written.tree, roots, block)
        block.add(use.format(expression.watched_condition()))
        fields.extend(expression.scope.open_fields.values())

    with program.at(written):
        if written.reads("event"):
            add_test(Roots(variables={"event": Variable("source", Simple.ANY)}), body)
        else:
            paths = (name.path for name in names_in(written.tree))
            types = [path[1] for path in paths if path[0] == "message" and path[1:]]
            if written.reads("record") and len(coming := message_types(program.dictionary)) > 1:
                types += coming
            for message in dict.fromkeys(types):
                with body.under(f"{'el' * bool(body.lines)}if message == {constant(message)}:") as block:
                    add_test(Roots(message), block)
            with body.under("else:" if types else "if True:") as block:
                add_test(Roots(), block)
    return body, tuple(dict.fromkeys(fields))
