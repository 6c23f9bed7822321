"""Finds the attributes that a script reads, so that a Merge before it can keep their values apart."""

import ast
from collections.abc import Iterator

from dcnios.compiler.mapping.script import ScriptFile

_ATTRIBUTES = "attributes"


def attributes_read(script: ScriptFile) -> Iterator[str | None]:
    """Yield the name of each attribute that is read. None stands for a name that only running would show."""
    trees = [ast.parse(text) for text in script.texts]
    functions = (
        node
        for node in ast.walk(trees[0])
        if isinstance(node, ast.FunctionDef) and node.name in script.functions
    )
    contexts = {"context"} | {
        each.args.args[-1].arg for each in functions if script.functions[each.name][1] and each.args.args
    }
    for tree in trees:
        owners = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
        for node in owners:
            if isinstance(node, ast.Attribute) and node.attr == _ATTRIBUTES:
                # Other objects have `attributes` too, such as an XML element.
                is_ours = ast.unparse(node.value).rpartition(".")[2] in contexts
                yield from (name for name in _names_read(node, owners) if name is not None or is_ours)


def _names_read(attributes: ast.AST, owners: dict[ast.AST, ast.AST]) -> Iterator[str | None]:
    match owners[attributes]:
        case ast.Assign(targets=[ast.Name(alias)]):
            for node in owners:
                if isinstance(node, ast.Name) and node.id == alias and isinstance(node.ctx, ast.Load):
                    yield _name_read(node, owners)
        case _:
            yield _name_read(attributes, owners)


def _name_read(attributes: ast.AST, owners: dict[ast.AST, ast.AST]) -> str | None:
    use = owners[attributes]
    match use, owners.get(use):
        case ast.Subscript(slice=ast.Constant(str(name))), _:
            return name
        case ast.Compare(left=ast.Constant(str(name)), ops=[ast.In() | ast.NotIn()]), _:
            return name
        case ast.Attribute(attr="get"), ast.Call(args=[ast.Constant(str(name)), *_]):
            return name
    return None
