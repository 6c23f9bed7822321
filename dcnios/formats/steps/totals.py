"""Compiles a mapping's `count` and `sum`."""

from dcnios.formats.expressions.compile import Compiler
from dcnios.formats.expressions.signatures import ANY, DECIMAL, LONG, NUMBERS
from dcnios.formats.expressions.syntax import Call, Name, Node, names_in
from dcnios.formats.expressions.typed import Typed, a
from dcnios.formats.generate.module import constant
from dcnios.formats.steps.program import Program, Roots

_SIDES = ("message", "output")
_USAGE = {
    "count": "count takes a message type, as in count(Detail) or count(output.Detail)",
    "sum": "sum takes fields of one message type, as in sum(Detail.BT_IN.DEPOSITS) or sum(output.Detail.…)",
}


class Totals:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._numbers: dict[str, int] = {}

    def python(self) -> str:
        return f"[{', '.join(self._numbers)}]"

    def register(self, call: Call) -> tuple[int, str]:
        subjects = {_subject(name) for name in names_in(call) if _reads_record(name)}
        if len(call.arguments) != 1 or len(subjects) != 1:
            raise ValueError(_USAGE[call.name])
        (argument,), (side, message) = call.arguments, subjects.pop()
        summand, kind = "None", LONG
        if message:
            self._program.message_type(message)
        if call.name == "sum":
            found = self._program.formula(_as_message(argument), Roots(message), _number)
            summand, kind = found.python, found.type
        elif not isinstance(argument, Name) or len(_as_name(argument).path) > 2:
            raise ValueError(_USAGE[call.name])
        total = (
            f"{self._program.runtime('totals', 'Total')}({side == 'output'}, {constant(message)}, {summand})"
        )
        return self._numbers.setdefault(total, len(self._numbers)), kind


def _number(compiler: Compiler, node: Node) -> Typed:
    value = compiler.typed(node)
    if value.type not in (*NUMBERS, ANY):
        raise ValueError(f"sum takes a number, not {a(value.type)}")
    kind = DECIMAL if value.type == ANY else value.type
    return Typed(compiler.widened(value, kind), kind)


def _reads_record(name: Name) -> bool:
    return name.path[0] not in ("attr", "true", "false", "null")


def _subject(name: Name) -> tuple[str, str | None]:
    path = _as_name(name).path
    return "output" if name.path[0] == "output" else "message", path[1] if len(path) > 1 else None


def _as_name(name: Name) -> Name:
    return Name(("message", *name.path[name.path[0] in _SIDES :]))


def _as_message(node: Node) -> Node:
    if isinstance(node, Call):
        return Call(node.name, tuple(map(_as_message, node.arguments)))
    return _as_name(node) if isinstance(node, Name) and _reads_record(node) else node
