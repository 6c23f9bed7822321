"""Compiles `target.… := …`."""

from dcnios.formats.dictionary import Enumeration, Record, Simple, Type
from dcnios.formats.expressions.compile import Compiler
from dcnios.formats.expressions.signatures import ANY, ARRAY, BRANCH, LONG, NULL
from dcnios.formats.expressions.syntax import Call, Name, Node, Text
from dcnios.formats.expressions.typed import CSV_ROW, Typed, a, fits, type_name
from dcnios.formats.generate.module import constant
from dcnios.formats.steps.program import Program, Roots
from dcnios.formats.steps.scenarios import Assign
from dcnios.formats.steps.type_table import type_table

_FREE = (Simple.ANY, Record((), others=Simple.ANY))


def assignment(program: Program, step: Assign, label: str, roots: Roots) -> str:
    """A mistake is a ValueError."""
    path = target_path(step.target.tree)
    shape = program.value(step.target.tree, roots).shape
    assert shape
    names = tuple(each.value for each in path if isinstance(each, Text))
    origin = step.value.tree
    if isinstance(origin, Name) and len(names) == len(path) and (found := program.origin(origin, roots)):
        root, below, given = found
        if root in ("source", "target") and shape in (given, Simple.ANY):
            copy = "CopyColumn" if program.needs_column(root, below, roots) else "Copy"
            return program.runtime("mapping_steps", copy) + constant((label, names, root, below))

    def fitted(compiler: Compiler, node: Node) -> Typed:
        value = compiler.typed(node)
        _check(value, shape, step.target.text)
        python = compiler.widened(value, type_name(shape))
        if value.type == ANY or isinstance(shape, Enumeration):
            python = _checked_late(program, python, shape, step.target.text)
        return Typed(python, value.type, shape=value.shape)

    value = program.formula(origin, roots, fitted)
    kind = value.recorded_as if shape is Simple.ANY else "Date" if shape is Simple.DATE else type_name(shape)
    steps = (
        constant(each.value) if isinstance(each, Text) else _index(program, each, roots) for each in path
    )
    arguments = [constant(label), f"[{', '.join(steps)}]", value.python, constant(kind)]
    return f"{program.runtime('mapping_steps', 'Assign')}({', '.join(arguments)})"


def target_path(node: Node) -> list[Node]:
    """Below `target`: names, and expressions for indexes."""
    match node:
        case Name(("target", *names)) if names:
            return list(map(Text, names))
        case Call("[]", (owner, index)):
            return [*target_path(owner), index]
    raise ValueError("what stands before := must be a field or branch of target, as in target.OUT.AMOUNT")


def _index(program: Program, index: Node, roots: Roots) -> str:
    def present(compiler: Compiler, node: Node) -> Typed:
        value = compiler.typed(node)
        return Typed(compiler.present_as(value, value.type), value.type)

    return program.formula(index, roots, present).python


def _checked_late(program: Program, python: str, shape: Type, shown: str) -> str:
    """Reading a value checks its kind, but not its members, its range or an enumeration's names."""

    def helper(module: str, name: str) -> str:
        return program.module.library(f"dcnios.sidecar.expressions.{module}", name)

    if type_name(shape) == LONG:
        return f"{helper('nulls', 'unless_null')}({helper('numbers', 'long')}, {python})"
    if isinstance(shape, Simple) or shape in (*_FREE, CSV_ROW):
        return python
    made = f"{helper('shapes', 'Shape')}({constant(shown)}, {type_table(program.dictionary, shape)!a})"
    return f"{program.module.define('shape', made)}.checked({python})"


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
