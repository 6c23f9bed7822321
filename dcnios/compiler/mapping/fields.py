"""Compiles a Map's `fields`, `keep` and `drop`, which change the fields of a record where it is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from dcnios.compiler.dictionary import UNKNOWN, Branch, Dictionary, Member, RecordType
from dcnios.compiler.expressions.signatures import Typed
from dcnios.compiler.expressions.syntax import Name, Written
from dcnios.compiler.mapping import scenarios
from dcnios.compiler.mapping.loop import LoopPart
from dcnios.compiler.mapping.per_record import types_taken
from dcnios.compiler.mapping.program import Block, CompiledExpression, Report, Roots, StepCompiler
from dcnios.compiler.mapping.record_fields import arriving, find_field, has_columns, is_table
from dcnios.compiler.mapping.totals import Totals
from dcnios.compiler.module import constant
from dcnios.sidecar.codecs.table.names import ROW_BRANCHES
from dcnios.sidecar.transforms.mapping import LoopStep


@dataclass(frozen=True)
class FieldChanges:
    fields: Mapping[str, Written]
    keep: tuple[str, ...] | None
    drop: tuple[str, ...]
    written: Written
    """Mistakes in `keep` and `drop` are reported at its place."""

    def keeps(self, name: str) -> bool:
        return name not in self.drop and (self.keep is None or name in self.keep)

    def copies(self) -> dict[str, str | None]:
        """Return each field that is named, with the incoming field that it is a plain copy of, if any."""
        changed: dict[str, str | None] = {}
        for name, written in self.fields.items():
            match written.tree:
                case Name(path=("record", str(source))):
                    changed[name] = source
                case _:
                    changed[name] = None
        return {name: name for name in self.keep or ()} | dict.fromkeys(self.drop) | changed


def compile_fields(
    changes: FieldChanges, label: str, dictionary: Dictionary, report: Report, traces: bool
) -> tuple[LoopPart, tuple[Branch, ...]]:
    """Return the compiled step, and the branches of the records that it gives."""
    program = StepCompiler(dictionary, report, label)
    totals, body = Totals(program), Block()
    kept = (Name(("record", name)) for name in changes.keep or () if name not in changes.fields)
    types = types_taken(
        program, [*changes.fields.values(), *(replace(changes.written, tree=e) for e in kept)]
    )
    with program.at(changes.written):
        for name in changes.drop:
            find_field(dictionary, None, Name(("record", name)))
    given = [each for each in dictionary.arriving if each.message not in types and each != UNKNOWN]
    for message in types:
        test = f"message == {constant(message)}" if message else "message is not None"
        with body.under(f"if {test}:") as block:
            values = _add_changes(changes, program, Roots(message, total=totals.register), block)
        given += _changed(arriving(dictionary, message) if message else [UNKNOWN], changes, values)
    step = LoopStep(label, {}, copies=changes.copies(), keeps_others=changes.keep is None)
    part = scenarios.map_part(step, program, [(None, body)], totals, False, traces)
    return part, tuple(dict.fromkeys(given))


def _add_changes(
    changes: FieldChanges, program: StepCompiler, roots: Roots, block: Block
) -> dict[str, Typed]:
    """Add the statements that give the changed record, and return the value of each field that is set."""
    values: dict[str, Typed] = {}
    for name, written in changes.fields.items():
        with program.at(written):
            block.add(f"step = {constant(f'field {name}')}")
            expression = CompiledExpression(program, written.tree, replace(roots, computed=values), block)
            value = expression.as_recorded()
            block.add(f"{(variable := program.module.identifier('field'))} = {value.python}")
            values[name] = replace(value, python=variable)
    block.add("step = 'keep'" if changes.keep else "step = 'drop'" if changes.drop else "pass")
    scope = CompiledExpression(program, changes.written.tree, roots, block).scope
    fields, branches = scope.record_fields(), arriving(program.dictionary, roots.message)
    names = [name for name in changes.keep or () if name not in values]
    with block.under(f"if type({fields}) is dict:") as single:
        scope = CompiledExpression(program, changes.written.tree, roots, single).scope
        if any(has_columns(each.name, each.type) for each in branches):
            # A misspelt column must not stay in the output unnoticed.
            for name in changes.drop:
                single.add(program.module.fill("@conversions.csv_cell({0}, {1})", fields, constant(name)))
        kept = {}
        with program.at(changes.written):
            for name in changes.keep or ():
                kept[name] = scope.as_recorded(Name(("record", name))) if name in names else values[name]
        items = [f"{constant(name)}: {each.python}" for name, each in {**kept, **values}.items()]
        old = fields
        if changes.keep is None and any(is_table(each) or each.name in ROW_BRANCHES for each in branches):
            # A column that is set or dropped must not stay under another spelling.
            respelt = program.module.library("dcnios.sidecar.codecs.table.names", "respelt")
            old = f"{respelt}({fields}, {constant((*values, *changes.drop))})"
        single.add(f"changed = {{{', '.join([f'**{old}'] * (changes.keep is None) + items)}}}")
        single.add(*(f"changed.pop({constant(name)}, None)" for name in changes.drop))
        single.add("(branch,) = source", "result = message, {branch: changed}")
    with block.under("else:") as several:
        new = ", ".join(f"{constant(name)}: {each.python}" for name, each in values.items())
        call = "result = message, @branches.with_fields(source, {{{0}}}, {1}, {2})"
        several.add(program.module.fill(call, new, constant(changes.keep), constant(changes.drop)))
    block.add("message = None")
    return values


def _changed(branches: Sequence[Branch], changes: FieldChanges, values: Mapping[str, Typed]) -> list[Branch]:
    """Return the branches of one message type as they are after the changes."""
    first, *others = branches
    if first == UNKNOWN or not isinstance(first.type, RecordType):
        return list(branches)
    members = {each.name: each for each in first.type.members if changes.keeps(each.name)}
    members |= {name: Member(name, each.as_member) for name, each in values.items()}
    cells = (first.cells - set(values)) | {name for name, each in values.items() if each.is_cell}
    own = replace(first, type=replace(first.type, members=tuple(members.values())), cells=cells)
    return [own, *(each for each in others if each.name not in changes.drop)]
