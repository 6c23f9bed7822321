"""Reads a user's Python file and the files that it imports, so that they can travel in a flow.

Scripts and plug-ins both use this. It runs none of their code.
"""

import ast
import sys
import warnings
from collections.abc import Callable, Iterator
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

from dcnios.errors import InvalidFile, Position, Problem

MOST_KILOBYTES = 256
PACKAGE_FILE = "__init__"


class PythonModule(NamedTuple):
    file: str
    """This path is relative to the folder from which the module is imported."""
    text: str
    tree: ast.Module

    @property
    def package(self) -> tuple[str, ...]:
        return Path(self.file).parent.parts


def read_module(folder: Path, file: str, shown_folder: Path) -> PythonModule:
    """Raise InvalidFile for a syntax error, and ValueError for a fault of the file as a whole."""
    shown_as = str(shown_folder / file)
    try:
        with (folder / file).open("rb") as stream:
            content = stream.read(MOST_KILOBYTES * 1024 + 1)
    except OSError as error:
        raise ValueError(f"Cannot read {shown_as}: {error.strerror}.") from None
    if len(content) > MOST_KILOBYTES * 1024:
        raise ValueError(f"A Python file may have up to {MOST_KILOBYTES} KB, and {shown_as} has more.")
    try:
        text = decode_source(content)
    except (SyntaxError, UnicodeError, LookupError):
        advice = "nor in an encoding that a coding line names. Save it as UTF-8"
        raise ValueError(f"{shown_as} is not UTF-8 text, {advice}.") from None
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text, file, feature_version=(3, 9))
            compile(tree, file, "exec", dont_inherit=True)
    except SyntaxError as error:
        position = Position(shown_as, error.lineno or 0, error.offset or 0)
        message = f"This is not Python 3.9: {error.msg.removesuffix('.')}."
        raise InvalidFile([Problem(position, "", message)]) from None
    except (ValueError, RecursionError, MemoryError):
        raise ValueError(f"Python cannot read {shown_as}: it nests too deeply, or holds a NUL.") from None
    return PythonModule(file, text, tree)


def imported_names(module: PythonModule) -> Iterator[tuple[str, int]]:
    """Yield the full name of everything that a module imports, with the number of its line."""
    for node in ast.walk(module.tree):
        if isinstance(node, ast.Import):
            yield from ((each.name, node.lineno) for each in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(module.package):
            base = module.package[: len(module.package) - node.level + 1] if node.level else ()
            for each in node.names:
                yield ".".join(filter(None, (*base, node.module, each.name))), node.lineno


def find_modules(
    folder: Path, names: list[str], shown_folder: Path, is_wanted: Callable[[str], bool]
) -> dict[str, PythonModule]:
    """Read the named modules that lie in a folder, and those that they import from there.

    `is_wanted` gets the first part of a name. Python's own modules always win over a file of their name.
    """
    found: dict[str, PythonModule] = {}
    ahead = list(names)
    while ahead:
        parts = ahead.pop().split(".")
        if parts[0] in sys.stdlib_module_names or not is_wanted(parts[0]):
            continue
        for length in range(1, len(parts) + 1):
            name = ".".join(parts[:length])
            if name not in found and (file := _file_of(folder, name)):
                module = found[name] = read_module(folder, file, shown_folder)
                ahead += [each for each, _ in imported_names(module)]
                if Path(file).stem == PACKAGE_FILE:
                    ahead += [f"{name}.{each}" for each in _exported(module)]
    return dict(sorted(found.items()))


def sources_of(modules: dict[str, PythonModule]) -> dict[str, str]:
    """Return the modules as the sidecar's loader takes them. An entry `NAME.__init__` marks a package."""
    packages = {".".join(m.package[: n + 1]) for m in modules.values() for n in range(len(m.package))}
    empty = {name: "" for package in sorted(packages) for name in (package, f"{package}.{PACKAGE_FILE}")}
    return empty | {name: module.text for name, module in modules.items()}


def _file_of(folder: Path, name: str) -> str | None:
    path = name.replace(".", "/")
    files = (f"{path}/{PACKAGE_FILE}.py", f"{path}.py")
    return next((file for file in files if (folder / file).is_file()), None)


def _exported(package: PythonModule) -> Iterator[str]:
    """Yield the names in `__all__`, since `import *` loads the modules among them."""
    for node in package.tree.body:
        if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", "") == "__all__":
            values = (each.value for each in ast.walk(node) if isinstance(each, ast.Constant))
            yield from (value for value in values if isinstance(value, str) and value.isidentifier())
