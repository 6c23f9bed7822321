"""Compiles an Aggregate: one formula reads each record, and another makes a record of each group."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from dcnios.compiler.dictionary import Branch, Dictionary, Member, RecordType
from dcnios.compiler.expressions.cells import read_cell
from dcnios.compiler.expressions.signatures import ANY, DECIMAL, LONG, NUMBERS, ORDERED, Typed, a
from dcnios.compiler.expressions.syntax import Call, Name, Node, NumberLiteral, Written
from dcnios.compiler.mapping.per_record import compile_per_record, hashable, stored
from dcnios.compiler.mapping.program import Block, CompiledExpression, Report, Roots, StepCompiler
from dcnios.compiler.module import constant
from dcnios.sidecar.transforms.aggregate import BRANCH, MESSAGE, AggregateTransform

_EVERY_RECORD = NumberLiteral("1")


def compile_aggregate(
    keys: Mapping[str, Written],
    totals: Mapping[str, Written],
    label: str,
    dictionary: Dictionary,
    report: Report,
) -> tuple[AggregateTransform, Branch]:
    """Return the transform, and the branch of the records that it gives."""
    reading = _Reading(StepCompiler(dictionary, report), list(keys.values()))
    trees = {name: _slot(place) for place, name in enumerate(keys)}
    for name, written in totals.items():
        with reading.program.at(written):
            trees[name] = reading.with_slots(written.tree, written)
    formula = compile_per_record(reading.program, [*keys.values(), *totals.values()], label, reading.row)

    program, body, fields = StepCompiler(dictionary, report), Block(), {}
    slots = {str(place): replace(each, python=f"slot{place}") for place, each in reading.slots.items()}
    body.add(*(f"slot{place} = source[{place}]" for place in slots))
    # After a mistake, a slot is missing, and every total that uses it would seem wrong too.
    for name, tree in trees.items() if len(slots) == len(keys) + len(reading.totals) else ():
        with program.at({**keys, **totals}[name]):
            expression = CompiledExpression(program, tree, Roots(has_records=False, computed=slots), body)
            value = expression.value()
            fields[name] = replace(value, python=expression.recorded(value.python, value.recorded_as))
    body.add(
        f"results.append({{{', '.join(f'{constant(name)}: {e.python}' for name, e in fields.items())}}})"
    )
    operations = tuple(call.name for call in reading.totals)
    shape = RecordType(tuple(Member(name, each.as_member) for name, each in fields.items()))
    cells = frozenset(name for name, each in fields.items() if each.is_cell)
    sources = ((name, _field_copied(written.tree)) for name, written in {**keys, **totals}.items())
    copies = tuple((name, source) for name, source in sources if source)
    transform = AggregateTransform(formula, len(keys), operations, program.formula(body), copies=copies)
    return transform, Branch(MESSAGE, BRANCH, shape, cells)


def _field_copied(node: Node) -> str | None:
    match node:
        case Call("min" | "max", (value,)):
            return _field_copied(value)
        case Name(("record", field) | ("source", _, field) | ("message", _, _, field)):
            return str(field)
    return None


def _slot(place: int) -> Node:
    return Name(("target", str(place)))


class _Reading:
    """A group has a slot for each key, and then one for each count, sum, minimum and maximum."""

    def __init__(self, program: StepCompiler, keys: Sequence[Written]) -> None:
        self.program = program
        self.totals: dict[Call, Written] = {}
        self.slots: dict[int, Typed] = {}
        self._keys = keys

    def with_slots(self, node: Node, written: Written) -> Node:
        """Return a total's tree with a slot in place of each function over the group."""
        match node:
            case Call("count", ()):
                return self.with_slots(Call("count", (_EVERY_RECORD,)), written)
            case Call("mean", (_,) as argument):
                total, count = (self.with_slots(Call(name, argument), written) for name in ("sum", "count"))
                mean = Call("/", (Call("toDecimal", (total,)), count))
                return Call("if", (Call("==", (count, NumberLiteral("0"))), Name(("null",)), mean))
            case Call("count" | "sum" | "min" | "max", (_,)):
                self.totals.setdefault(node, written)
                return _slot(len(self._keys) + list(self.totals).index(node))
            case Call("count" | "sum" | "mean" | "avg" | "average") | Name(("count",)):
                raise ValueError("a total is count(), or count, sum, min, max or mean of one value")
            case Call(name, arguments):
                return Call(name, tuple(self.with_slots(each, written) for each in arguments))
            case Name((root, *_)) if root not in ("attr", "true", "false", "null"):
                raise ValueError(f"{node} must stand inside count, sum, min, max or mean, or go under 'by'")
        return node

    def row(self, roots: Roots, block: Block) -> str:
        """Return Python for a record's row: its group's key, and then its value for each slot."""
        values = []
        parts = [
            *((None, e.tree, e) for e in self._keys),
            *((c.name, c.arguments[0], e) for c, e in self.totals.items()),
        ]
        for place, (operation, tree, written) in enumerate(parts):
            with self.program.at(written):
                expression = CompiledExpression(self.program, tree, roots, block)
                value = self._operand(operation, expression) if operation else expression.value()
                values.append(replace(value, python=stored(self.program, value.python, block)))
                own = Typed("", LONG) if operation == "count" else replace(value, python="")
                known = self.slots.setdefault(place, own)
                if known.recorded_as != own.recorded_as:
                    raise ValueError(
                        f"this is {a(known.type)} in one type of record, and {a(own.type)} in another"
                    )
        keys = [hashable(self.program, each) for each in values[: len(self._keys)]]
        key = keys[0] if len(keys) == 1 else f"({', '.join(keys)})"
        return f"({key}, {', '.join(each.python for each in values)})"

    def _operand(self, operation: str, expression: CompiledExpression) -> Typed:
        """Compile what is counted, added or compared. A null is left out, and so is an empty cell."""
        value, fill = expression.value(), self.program.module.fill
        if operation == "count":
            return replace(value, python=f"({value.python} or None)") if value.is_cell else value
        value = read_cell(value, DECIMAL, self.program.module)
        if value.type not in (*(NUMBERS if operation == "sum" else ORDERED), ANY):
            raise ValueError(
                f"{'a sum or mean' if operation == 'sum' else operation} cannot be taken of {a(value.type)}"
            )
        if operation != "sum":
            is_any = value.type == ANY
            return (
                replace(value, python=fill("@conversions.orderable({0})", value.python)) if is_any else value
            )
        if value.type in (LONG, DECIMAL):
            return Typed(value.python, value.type)
        # A Double is added as the decimal that it prints as, so the order of the records does not matter.
        return Typed(
            fill(
                "@conversions.as_type({0}, 'Decimal', {1})",
                value.python,
                ascii(value.nullable or "the value"),
            ),
            DECIMAL,
        )
