"""Reads and checks a user's script, and makes the transform that runs it in the sidecar."""

import ast
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from dcnios.compiler.dictionary import (
    Array,
    Branches,
    Dictionary,
    Enumeration,
    NamedType,
    RecordType,
    Simple,
    Type,
)
from dcnios.compiler.imports import PythonModule, find_modules, imported_names, read_module, sources_of
from dcnios.compiler.mapping.program import Report
from dcnios.errors import InvalidFile, Position, nearest
from dcnios.sidecar.transforms.script import END, PROCESS, START, ScriptTransform
from dcnios.sidecar.transforms.script_values import ANY, Shape

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_PARAMETERS = {START: [], PROCESS: ["record"], END: []}


@dataclass(frozen=True)
class ScriptFile:
    name: str
    text: str
    functions: dict[str, tuple[int, bool]]
    """This gives each function's line, and whether it takes the context."""
    imports: tuple[str, ...]
    """The script cannot start without these packages, which are not part of Python."""
    modules: dict[str, PythonModule]
    """The script imports these from the files beside it."""

    @property
    def texts(self) -> list[str]:
        return [self.text, *(module.text for module in self.modules.values())]


def read_script(path: Path, shown_as: str, report: Report) -> ScriptFile | None:
    """Read a script and the files that it imports. A fault of a file as a whole is a ValueError."""
    shown_folder = Path(shown_as).parent
    try:
        script = read_module(path.parent, path.name, shown_folder)
        names = [name for name, _ in imported_names(script)]
        # A script may be named after the library that it imports.
        modules = find_modules(path.parent, names, shown_folder, lambda name: name != path.stem)
    except InvalidFile as invalid:
        for problem in invalid.problems:
            report(problem.position, problem.key, problem.message)
        return None
    for module in (script, *modules.values()):
        _check_relative_imports(module, str(shown_folder / module.file), report)
    functions = _functions(script.tree, shown_as, report)
    return ScriptFile(path.name, script.text, functions, _packages(script, modules), modules)


def _functions(tree: ast.Module, shown_as: str, report: Report) -> dict[str, tuple[int, bool]]:
    defined = {node.name: node for node in _own_nodes(tree) if isinstance(node, _Function)}
    if PROCESS not in defined:
        meant = nearest(PROCESS, defined)
        position = Position(shown_as, defined[meant].lineno if meant else 1)
        report(position, "", f"A script needs 'def {PROCESS}(record):' at its top level.")
    found = {}
    for name, parameters in _PARAMETERS.items():
        if node := defined.get(name):
            try:
                found[name] = node.lineno, _takes_context(node, parameters)
                _check_result(node)
            except ValueError as error:
                report(Position(shown_as, node.lineno), name, str(error))
    return found


def _takes_context(function: _Function, parameters: list[str]) -> bool:
    given, own = function.args, len(parameters)
    names = [each.arg for each in (*given.posonlyargs, *given.args)]
    needed = len(names) - len(given.defaults)
    if (
        isinstance(function, ast.AsyncFunctionDef)
        or len(names) < own
        or needed > own + 1
        or None in given.kw_defaults
        or "context" in names[:own]
    ):
        forms = (
            f"'def {function.name}({', '.join(each)}):'" for each in (parameters, [*parameters, "context"])
        )
        raise ValueError(f"Write this as {' or '.join(forms)}.")
    return needed > own or names[own : own + 1] == ["context"]


def _check_result(function: _Function) -> None:
    gives = (
        isinstance(node, ast.Yield | ast.YieldFrom) or (isinstance(node, ast.Return) and node.value)
        for node in _own_nodes(function)
    )
    if function.name == PROCESS and not function.decorator_list and not any(gives):
        raise ValueError("This function gives nothing. End it with 'return record'.")


def _packages(script: PythonModule, modules: dict[str, PythonModule]) -> tuple[str, ...]:
    nodes = [node for each in (script, *modules.values()) for node in each.tree.body]
    names = [each.name for node in nodes if isinstance(node, ast.Import) for each in node.names]
    names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    carried = {name.partition(".")[0] for name in modules}
    return tuple(sorted({name.partition(".")[0] for name in names} - sys.stdlib_module_names - carried))


def _check_relative_imports(module: PythonModule, shown_as: str, report: Report) -> None:
    for node in ast.walk(module.tree):
        if isinstance(node, ast.ImportFrom) and node.level > len(module.package):
            message = "The script's folder is not a package. Leave out the dots, as in 'import helpers'."
            report(Position(shown_as, node.lineno), "import", message)


def _own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """Yield the nodes in the file's order, without the insides of functions and classes."""
    ahead = [scope]
    while ahead:
        yield (node := ahead.pop())
        if node is scope or not isinstance(node, _Function | ast.ClassDef | ast.Lambda):
            ahead += reversed(list(ast.iter_child_nodes(node)))


def compile_script(
    label: str, file: ScriptFile, settings: Mapping[str, str], secrets: Mapping[str, str], known: Dictionary
) -> ScriptTransform:
    """Return the script's transform. `secrets` maps each secret's name to the sidecar's name for it."""
    used: list[str] = []
    messages, named = _shape(known.messages, used), {}
    assert isinstance(messages, dict)
    for name in used:  # It grows meanwhile.
        if name not in named:
            named[name] = _shape(known.types[name], used)
    modules = sources_of(file.modules)
    return ScriptTransform(
        label, file.name, file.text, file.functions, dict(settings), secrets, messages, named, modules
    )


def _shape(of: Type, used: list[str]) -> Shape:
    """Return the shape of a type, and add the named types that it holds to `used`."""
    match of:
        case NamedType(name):
            used.append(name)
            return (name,)
        case Array(item):
            return [_shape(item, used)]
        case Enumeration():
            return str(Simple.STRING)
        case RecordType() | Branches():
            others = of.others if isinstance(of, RecordType) else None
            return {None: str(others or ANY), **{each.name: _shape(each.type, used) for each in of.members}}
    return str(of)
