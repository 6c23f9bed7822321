"""Compiles a mapping's `count` and `sum`, which add up the records that have come or gone so far."""

from functools import cache

from dcnios.compiler.expressions.cells import read_cell
from dcnios.compiler.expressions.signatures import ANY, DECIMAL, DOUBLE, LONG, NUMBERS, Typed, a
from dcnios.compiler.expressions.syntax import Call, Name, Node, names_in
from dcnios.compiler.mapping.program import Block, CompiledExpression, Roots, StepCompiler
from dcnios.compiler.module import constant, indent

_ARITHMETIC = {
    LONG: ("0", "{0} + value"),
    DECIMAL: ("@functions.Decimal(0)", "@functions.add({0}, value)"),
    DOUBLE: ("0.0", "@functions.double({0} + value)"),
}
_SIDES = ("message", "output")
_USAGE = {
    "count": "count takes a message type, as in count(Detail) or count(output.Detail)",
    "sum": "sum takes fields of one message type, as in sum(Detail.BT_IN.DEPOSITS) or sum(output.Detail.…)",
}


class Totals:
    """Each total is a variable of the generated function."""

    def __init__(self, program: StepCompiler) -> None:
        self.variables: list[tuple[str, str]] = []
        """Each comes with its first value."""
        self._program = program
        self.register = cache(self._compile)
        self._blocks = {side: Block() for side in _SIDES}

    def of_input(self) -> list[str]:
        """Return statements that add the record in `message` and `source`."""
        return self._blocks["message"].lines

    def of_output(self) -> list[str]:
        """Return statements that add the records in `given` which have not been counted."""
        lines = self._blocks["output"].lines
        return lines and ["for message, source in given[counted:]:", *indent(lines), "counted = len(given)"]

    def _compile(self, call: Call) -> Typed:
        if call.name == "count" and call.arguments == (Name(("rejected",)),):
            return Typed("rejected()", LONG)
        subjects = {_subject(name) for name in names_in(call) if _reads_record(name)}
        if len(call.arguments) != 1 or len(subjects) != 1:
            raise ValueError(_USAGE[call.name])
        (argument,), (side, message) = call.arguments, subjects.pop()
        if message:
            self._program.message_type(message)
        variable, kind = self._program.module.identifier("total"), LONG
        with self._blocks[side].under(
            f"if message == {constant(message)}:" if message else "if True:"
        ) as block:
            if call.name == "sum":
                kind = self._add_sum(variable, _as_message(argument), message, block)
            elif (
                isinstance(argument, Name)
                and argument.path[0] != "record"
                and len(_as_name(argument).path) <= 2
            ):
                block.add(f"{variable} += 1")
            else:
                raise ValueError(_USAGE[call.name])
        self.variables.append((variable, self._program.module.fill(_ARITHMETIC[kind][0])))
        return Typed(variable, kind)

    def _add_sum(self, variable: str, summand: Node, message: str | None, block: Block) -> str:
        """Return the type of the sum."""
        block.add("step = 'sum'")
        expression = CompiledExpression(self._program, summand, Roots(message), block)
        value = read_cell(expression.value(), DECIMAL, self._program.module)
        if value.type not in (*NUMBERS, ANY):
            raise ValueError(f"sum takes a number, not {a(value.type)}")
        kind = DECIMAL if value.type == ANY else value.type
        addition = self._program.module.fill(_ARITHMETIC[kind][1], variable)
        block.add(
            f"value = {expression.widened(value, kind)}", f"if value is not None: {variable} = {addition}"
        )
        return kind


def is_total(node: Node) -> bool:
    return isinstance(node, Call) and node.name in _USAGE


def _reads_record(name: Name) -> bool:
    return name.path[0] not in ("attr", "true", "false", "null")


def _subject(name: Name) -> tuple[str, str | None]:
    if name.path[0] == "record":
        return "message", None
    path = _as_name(name).path
    return "output" if name.path[0] == "output" else "message", path[1] if len(path) > 1 else None


def _as_name(name: Name) -> Name:
    if name.path[0] == "record":
        return name
    return Name(("message", *name.path[name.path[0] in _SIDES :]))


def _as_message(node: Node) -> Node:
    if isinstance(node, Call):
        return Call(node.name, tuple(map(_as_message, node.arguments)))
    return _as_name(node) if isinstance(node, Name) and _reads_record(node) else node
