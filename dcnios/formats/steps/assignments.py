"""Compiles `target.… := …`.

A target shares branches with other records until it changes them, so each is copied before its first change.
"""

from dcnios.formats.dictionary import Enumeration, Record, Simple, Type
from dcnios.formats.expressions.signatures import ANY, ARRAY, BRANCH, LONG, NULL
from dcnios.formats.expressions.syntax import Call, Name, Node, Text, names_in
from dcnios.formats.expressions.typed import CSV_ROW, Typed, a, fits, type_name
from dcnios.formats.generate.module import constant
from dcnios.formats.steps.program import Block, Expression, Program, Roots
from dcnios.formats.steps.scenarios import Assign
from dcnios.formats.steps.type_table import type_table

_FREE = (Simple.ANY, Record((), others=Simple.ANY))


def add_assignment(program: Program, step: Assign, roots: Roots, block: Block) -> None:
    """Add the step's statements to the block. A mistake is a ValueError."""
    path = target_path(step.target.tree)
    shape = Expression(program, step.target.tree, roots, Block()).value().shape
    assert shape
    names = tuple(each.value for each in path if isinstance(each, Text))
    is_fixed = len(names) == len(path)
    value = _value(program, step, shape, is_fixed, roots, block)
    if value.type in (ANY, BRANCH, ARRAY) and reads_target(step.value.tree, roots):
        # The value may be, or hold, a branch that has been copied, and is now shared again.
        block.add(f"value = {value.python}", "if type(value) in (dict, list):")
        block.add("    value, copies = value.copy(), {}")
        block.branches.clear()
        value = Typed("value", value.type)
    target = roots.variables["target"].python
    if is_fixed and not roots.is_in_loop:
        _set_field(program, target, names, value.python, block)
        return
    block.add(f"value = {value.python}")
    steps = [constant(e.value) if isinstance(e, Text) else _index(program, e, roots, block) for e in path]
    block.add(f"{_helper(program, 'put')}({target}, [{', '.join(steps)}], value, copies)")
    block.branches.clear()


def target_path(node: Node) -> list[Node]:
    """Return the names below `target`, with expressions for indexes."""
    match node:
        case Name(("target", *names)) if names:
            return list(map(Text, names))
        case Call("[]", (owner, index)):
            return [*target_path(owner), index]
    raise ValueError("what stands before := must be a field or branch of target, as in target.OUT.AMOUNT")


def reads_target(node: Node, roots: Roots) -> bool:
    variables = (roots.variables.get(name.path[0]) for name in names_in(node))
    return any(each and each.can_change for each in variables)


def _value(program: Program, step: Assign, shape: Type, is_fixed: bool, roots: Roots, block: Block) -> Typed:
    """Compile the value as a record holds it."""
    tree = step.value.tree
    expression = Expression(program, tree, roots, block)
    if is_fixed and isinstance(tree, Name) and tree.path[0] in ("source", "target", "message"):
        # A copy keeps its spelling, and costs no conversion.
        value = expression.scope.as_recorded(tree)
        if shape in (value.shape, Simple.ANY):
            return value
    value = expression.value()
    _check(value, shape, step.target.text)
    python = expression.widened(value, type_name(shape))
    if value.type == ANY or isinstance(shape, Enumeration):
        python = _checked_late(program, python, shape, step.target.text)
    kind = value.recorded_as if shape is Simple.ANY else "Date" if shape is Simple.DATE else type_name(shape)
    return Typed(expression.recorded(python, kind), value.type)


def _set_field(program: Program, target: str, names: tuple[str, ...], value: str, block: Block) -> None:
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
    block.add(f"{owner}[{constant(names[-1])}] = {value}")
    replaced = (target, *names)
    block.branches = {
        path: each for path, each in block.branches.items() if path[: len(replaced)] != replaced
    }


def _index(program: Program, index: Node, roots: Roots, block: Block) -> str:
    expression = Expression(program, index, roots, block)
    value = expression.value()
    return expression.present_as(value, value.type)


def _helper(program: Program, name: str) -> str:
    return program.module.library("dcnios.sidecar.transforms.mapping", name)


def _checked_late(program: Program, python: str, shape: Type, shown: str) -> str:
    """Reading a value checks its kind, but not its members, its range or an enumeration's names."""
    if type_name(shape) == LONG:
        return f"{program.helper('@conversions.unless_null(@numbers.long')}, {python})"
    if isinstance(shape, Simple) or shape in (*_FREE, CSV_ROW):
        return python
    types = program.module.define("types", ascii(type_table(program.dictionary, shape)))
    return f"{program.helper('@shapes.checked')}({python}, {constant(shown)}, {types})"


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
