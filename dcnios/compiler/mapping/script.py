"""Makes a step for the sidecar of a user's script, which it holds as text."""

import ast
import sys
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.util import decode_source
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
from dcnios.compiler.mapping.program import Report
from dcnios.errors import Position, nearest
from dcnios.sidecar.transforms.script import END, PROCESS, START, ScriptTransform
from dcnios.sidecar.transforms.script_values import ANY, Shape

MOST_KILOBYTES = 256

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_PARAMETERS = {START: [], PROCESS: ["record"], END: []}


@dataclass(frozen=True)
class ScriptFile:
    name: str
    text: str
    functions: dict[str, tuple[int, bool]]
    """Each one's line, and whether it takes the context."""
    imports: tuple[str, ...]
    """The packages beyond Python's own that it cannot start without."""


def read_script(path: Path, shown_as: str, report: Report) -> ScriptFile | None:
    """A fault of the file as a whole is a ValueError."""
    try:
        with path.open("rb") as file:
            content = file.read(MOST_KILOBYTES * 1024 + 1)
    except OSError as error:
        raise ValueError(f"Cannot read {shown_as}: {error.strerror}.") from None
    if len(content) > MOST_KILOBYTES * 1024:
        raise ValueError(f"A script may have up to {MOST_KILOBYTES} KB, and {shown_as} has more.")
    try:
        text = decode_source(content)
    except (SyntaxError, UnicodeError, LookupError):
        advice = "nor in an encoding that a coding line names. Save it as UTF-8"
        raise ValueError(f"{shown_as} is not UTF-8 text, {advice}.") from None
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text, path.name, feature_version=(3, 9))
            compile(tree, path.name, "exec", dont_inherit=True)
    except SyntaxError as error:
        position = Position(shown_as, error.lineno or 0, error.offset or 0)
        report(position, "", f"This is not Python 3.9: {error.msg.removesuffix('.')}.")
        return None
    except (ValueError, RecursionError, MemoryError):
        raise ValueError(f"Python cannot read {shown_as}: it nests too deeply, or holds a NUL.") from None
    _check_imports(tree, path, shown_as, report)
    return ScriptFile(path.name, text, _functions(tree, shown_as, report), _packages(tree))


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


def _packages(tree: ast.Module) -> tuple[str, ...]:
    modules = [each.name for node in tree.body if isinstance(node, ast.Import) for each in node.names]
    modules += [node.module for node in tree.body if isinstance(node, ast.ImportFrom) and node.module]
    return tuple(sorted({module.partition(".")[0] for module in modules} - sys.stdlib_module_names))


def _check_imports(tree: ast.Module, path: Path, shown_as: str, report: Report) -> None:
    beside = {each.stem for each in path.parent.glob("*.py")} - {path.stem, *sys.stdlib_module_names}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [each.name for each in node.names] if isinstance(node, ast.Import) else [node.module]
            is_relative = getattr(node, "level", 0)
            if is_relative or beside.intersection(names):
                message = (
                    "Only the script goes into the flow, not the files beside it. Move that code into it."
                )
                report(
                    Position(shown_as, node.lineno), "import", message, "error" if is_relative else "warning"
                )


def _own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """In the file's order, without the insides of functions and classes."""
    ahead = [scope]
    while ahead:
        yield (node := ahead.pop())
        if node is scope or not isinstance(node, _Function | ast.ClassDef | ast.Lambda):
            ahead += reversed(list(ast.iter_child_nodes(node)))


def compile_script(
    label: str, file: ScriptFile, settings: Mapping[str, str], secrets: Mapping[str, str], known: Dictionary
) -> ScriptTransform:
    """`secrets` has the sidecar's name for each."""
    used: list[str] = []
    messages, named = _shape(known.messages, used), {}
    assert isinstance(messages, dict)
    for name in used:  # It grows meanwhile.
        if name not in named:
            named[name] = _shape(known.types[name], used)
    return ScriptTransform(
        label, file.name, file.text, file.functions, dict(settings), secrets, messages, named
    )


def _shape(of: Type, used: list[str]) -> Shape:
    """Adds the named types that it holds to `used`."""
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
