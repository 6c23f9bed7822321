"""Defines the scenarios and steps of a mapping, and compiles the step `target.… := …`.

A target shares branches with other records until it changes them, so each is copied before its first change.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from dcnios.compiler.dictionary import (
    UNKNOWN,
    Branch,
    Dictionary,
    Enumeration,
    RecordType,
    Simple,
    Type,
    checking_row,
    is_row,
)
from dcnios.compiler.expressions.cells import read_cell
from dcnios.compiler.expressions.signatures import (
    ANY,
    ARRAY,
    BRANCH,
    LONG,
    NULL,
    Typed,
    a,
    fits,
    type_name,
)
from dcnios.compiler.expressions.syntax import Call, Name, Node, TextLiteral, Written, names_in
from dcnios.compiler.mapping.program import Block, CompiledExpression, Roots, StepCompiler
from dcnios.compiler.module import constant
from dcnios.errors import Position
from dcnios.sidecar.codecs.table.names import ROW_BRANCHES

_FREE = (Simple.ANY, RecordType((), others=Simple.ANY))


@dataclass(frozen=True)
class Word:
    text: str
    position: Position = field(compare=False, repr=False)


@dataclass(frozen=True)
class Assign:
    target: Written
    value: Written


@dataclass(frozen=True)
class If:
    condition: Written
    steps: tuple["Step", ...]
    otherwise: tuple["Step", ...]


@dataclass(frozen=True)
class For:
    item: Word
    index: Word | None
    items: Written
    steps: tuple["Step", ...]


@dataclass(frozen=True)
class CreateStatement:
    message: Word
    steps: tuple["Step", ...]


@dataclass(frozen=True)
class Check:
    condition: Written
    error: str | None


Step = Assign | If | For | CreateStatement | Check


@dataclass(frozen=True)
class Scenario:
    name: str | None
    at: str | None
    message: Word | None
    when: Written | None
    forward: bool
    update: bool
    steps: tuple[Step, ...]
    position: Position = field(compare=False, repr=False)

    @property
    def forwards(self) -> bool:
        """Return whether the record itself goes on. One that is only checked must not be lost."""
        return not self.at and (self.forward or set(map(type, _flattened(self.steps))) == {Check})

    @property
    def created_types(self) -> list[str]:
        return _created(self.steps)


def _created(steps: tuple[Step, ...]) -> list[str]:
    creations = (step for step in _flattened(steps) if isinstance(step, CreateStatement))
    return [name for step in creations for name in (step.message.text, *_created(step.steps))]


def _flattened(steps: tuple[Step, ...]) -> list[Step]:
    """Return the steps that work on one target, whatever conditions and loops they are in."""
    found: list[Step] = []
    for step in steps:
        if isinstance(step, If):
            found += _flattened(step.steps + step.otherwise)
        else:
            found += _flattened(step.steps) if isinstance(step, For) else [step]
    return found


def fields_set(steps: tuple[Step, ...]) -> Iterator[str | None]:
    """Yield each field that a step may change. None stands for a whole branch or a computed name."""
    for step in _flattened(steps):
        if isinstance(step, CreateStatement):
            yield from fields_set(step.steps)
        elif isinstance(step, Assign):
            path = next(names_in(step.target.tree), Name(())).path[1:]
            if step.target.tree != Name(("target", *path)) or step.value.tree != Name(("source", *path)):
                yield next(iter(path[1:]), None)


def fields_moved(steps: tuple[Step, ...]) -> Iterator[tuple[tuple[str, ...], tuple[str, ...] | None]]:
    """Yield each branch or field that is set, with the source's path that it is a plain copy of, if any."""
    for step in _flattened(steps):
        if isinstance(step, CreateStatement):
            yield from fields_moved(step.steps)
        elif isinstance(step, Assign) and (path := next(names_in(step.target.tree), Name(())).path[1:3]):
            match step.value.tree if step.target.tree == Name(("target", *path)) else None:
                case Name(("source", branch, *inner)):
                    yield path, (branch, *inner)
                case Name(("record", field, *inner)):
                    yield path, ("*", field, *inner)
                case _:
                    yield path, None


def branches_mapped(scenarios: Sequence[Scenario], dictionary: Dictionary) -> list[Branch]:
    """Return the branches that the records can have after these scenarios."""

    def paths_set(message: str, steps: tuple[Step, ...]) -> Iterator[tuple[str, ...]]:
        for step in _flattened(steps):
            if isinstance(step, CreateStatement):
                yield from paths_set(step.message.text, step.steps)
            elif isinstance(step, Assign):
                yield (message, *next(names_in(step.target.tree), Name(())).path[1:2])

    typed = [(each.message.text, each) for each in scenarios if each.message]
    replaced = {name for name, each in typed if not (each.at or each.when)}
    replaced -= {name for name, each in typed if each.update or each.forwards}
    staying = [each for each in dictionary.arriving or [UNKNOWN] if each.message not in replaced]
    made: list[Branch] = []
    for path in dict.fromkeys(path for name, each in typed for path in paths_set(name, each.steps)):
        is_free = path[1:] and not dictionary.find(path)
        made += [Branch(path[0], path[1], Simple.ANY)] if is_free else dictionary.branches_at([path])
    return list(dict.fromkeys([*staying, *made]))


def type_table(dictionary: Dictionary, wanted: Type) -> dict[str, tuple[str, object]]:
    """Describe a type for checks at run time. Every member is optional, since a later step may set it."""
    shapes = [wanted]

    def name(of: Type) -> str:
        shape = dictionary.resolve(of)
        if isinstance(shape, Simple):
            return shape.value
        if shape not in shapes:
            shapes.append(shape)
        return str(shapes.index(shape))

    # The list grows as rows name further types.
    return {str(number): checking_row(shape, name, all_optional=True) for number, shape in enumerate(shapes)}


def add_assignment(program: StepCompiler, step: Assign, roots: Roots, block: Block) -> None:
    """Add the step's statements to the block. A mistake is a ValueError."""
    path = target_path(step.target.tree)
    shape = CompiledExpression(program, step.target.tree, roots, Block()).value().shape
    assert shape
    names = tuple(each.value for each in path if isinstance(each, TextLiteral))
    is_fixed = len(names) == len(path)
    value = _value(program, step, shape, is_fixed, roots, block)
    if value.type in (ANY, BRANCH, ARRAY) and reads_target(step.value.tree, roots):
        # The value may be, or hold, a branch that has been copied, and is now shared again.
        block.add(f"value = {value.python}", "if type(value) in (dict, list):")
        block.add("    value, copies = value.copy(), {}")
        block.branches.clear()
        value = Typed("value", value.type)
    target = roots.variables["target"].python
    last = _last_key(program, target, names, roots) if is_fixed else ""
    if is_fixed and not roots.is_in_loop:
        _set_field(program, target, names, last, value.python, block)
        return
    block.add(f"value = {value.python}")
    steps = [
        constant(e.value) if isinstance(e, TextLiteral) else _index(program, e, roots, block) for e in path
    ]
    steps[-1] = last or steps[-1]
    block.add(f"{_helper(program, 'put')}({target}, [{', '.join(steps)}], value, copies)")
    block.branches.clear()


def target_path(node: Node) -> list[Node]:
    """Return the names below `target`, with expressions for indexes."""
    match node:
        case Name(("target", *names)) if names:
            return list(map(TextLiteral, names))
        case Call("[]", (owner, index)):
            return [*target_path(owner), index]
    raise ValueError("what stands before := must be a field or branch of target, as in target.OUT.AMOUNT")


def reads_target(node: Node, roots: Roots) -> bool:
    variables = (roots.variables.get(name.path[0]) for name in names_in(node))
    return any(each and each.can_change for each in variables)


def _value(
    program: StepCompiler, step: Assign, shape: Type, is_fixed: bool, roots: Roots, block: Block
) -> Typed:
    """Compile the value as a record holds it."""
    tree = step.value.tree
    expression = CompiledExpression(program, tree, roots, block)
    if is_fixed and isinstance(tree, Name) and tree.path[0] in ("source", "target", "message", "record"):
        # A copy keeps its spelling, and costs no conversion.
        value = expression.scope.as_recorded(tree)
        if shape in (value.shape, Simple.ANY):
            return value
    value = read_cell(expression.value(), type_name(shape), program.module)
    _check(value, shape, step.target.text)
    python = expression.widened(value, type_name(shape))
    if value.type == ANY or isinstance(shape, Enumeration):
        python = _checked_at_run_time(program, python, shape, step.target.text)
    kind = value.recorded_as if shape is Simple.ANY else "Date" if shape is Simple.DATE else type_name(shape)
    return Typed(expression.recorded(python, kind), value.type)


def _last_key(program: StepCompiler, target: str, names: tuple[str, ...], roots: Roots) -> str:
    """Return Python for the name to set. A row that came whole may spell that column in another way."""
    name, branch = constant(names[-1]), names[0]
    if len(names) != 2 or branch not in ROW_BRANCHES or roots.assigned.isdisjoint([(), (branch,)]):
        return name
    apart = sorted(path[1] for path in roots.assigned if len(path) == 2 and path[0] == branch)
    find = program.module.library("dcnios.sidecar.codecs.table.names", "column_to_set")
    return f"{find}({name}, {target}.get({constant(branch)}), {constant(tuple(apart))})"


def _set_field(
    program: StepCompiler, target: str, names: tuple[str, ...], last: str, value: str, block: Block
) -> None:
    """Keep each copied branch in a variable, so that setting a further field is one statement."""
    owner = target
    if (target, *names[:-1]) not in block.branches:
        block.add(f"value = {value}")
        value = "value"
    for depth, name in enumerate(names[:-1], 1):
        path, key = (target, *names[:depth]), constant(name)
        if path not in block.branches:
            block.branches[path] = branch = program.module.identifier("branch")
            copy = f"{_helper(program, 'copy_branch')}({owner}[{key}]) if {key} in {owner} else {{}}"
            block.add(f"{branch} = {owner}[{key}] = {copy}")
        owner = block.branches[path]
    block.add(f"{owner}[{last}] = {value}")
    replaced = (target, *names)
    block.branches = {
        path: each for path, each in block.branches.items() if path[: len(replaced)] != replaced
    }


def _index(program: StepCompiler, index: Node, roots: Roots, block: Block) -> str:
    expression = CompiledExpression(program, index, roots, block)
    value = expression.value()
    return expression.present_as(value, value.type)


def _helper(program: StepCompiler, name: str) -> str:
    return program.module.library("dcnios.sidecar.transforms.mapping", name)


def _checked_at_run_time(program: StepCompiler, python: str, shape: Type, shown: str) -> str:
    """Reading a value checks its kind, but not its members, its range or an enumeration's names."""
    if type_name(shape) == LONG:
        return program.module.fill("@conversions.unless_null(@functions.long, {0})", python)
    if isinstance(shape, Simple) or shape in _FREE or is_row(shape):
        return python
    types = program.module.define("types", ascii(type_table(program.dictionary, shape)))
    return program.module.fill("@conversions.checked({0}, {1}, {2})", python, constant(shown), types)


def _check(value: Typed, shape: Type, shown: str) -> None:
    wanted = type_name(shape)
    if wanted == ANY or value.type in (ANY, NULL):
        return
    if not fits(value.type, wanted):
        advice = (
            ""
            if {wanted, value.type} & {BRANCH, ARRAY} or wanted[0] == "B"
            else f"; convert it with to{wanted}(…)"
        )
        raise ValueError(f"{shown} is {a(wanted)}, and this gives {a(value.type)}{advice}")
    if wanted in (BRANCH, ARRAY) and shape not in (value.shape, *_FREE):
        raise ValueError(f"{shown} has other fields than {value.nullable}; assign them one by one")
