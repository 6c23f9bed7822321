"""An expression over a fixed list of names, as a grammar has."""

from collections.abc import Mapping
from dataclasses import dataclass

from dcnios.formats.dictionary import Dictionary
from dcnios.formats.expressions.compile import Compiler
from dcnios.formats.expressions.syntax import Call, Name, parse
from dcnios.formats.expressions.typed import Typed, suggestion
from dcnios.sidecar.records.errors import quoted


@dataclass(frozen=True)
class Formula:
    python: str
    imports: tuple[str, ...]
    uses: tuple[str, ...]


def compile_formula(text: str, names: Mapping[str, tuple[str, str]], wanted: str) -> Formula:
    """`names` gives each name's Python expression and type.

    A mistake is a ValueError. The result gives a `wanted` that is never None, or raises ValueError.
    """
    scope = _Listed(names)
    imports: set[str] = set()
    python = Compiler(scope, imports).giving(parse(text), wanted)
    return Formula(python, tuple(sorted(imports)), tuple(scope.uses))


class _Listed:
    def __init__(self, names: Mapping[str, tuple[str, str]]) -> None:
        self.dictionary = Dictionary()
        self.uses: dict[str, None] = {}
        self._names = names

    def name(self, name: Name) -> Typed:
        path = ".".join(name.path)
        if path not in self._names:
            raise ValueError(f"unknown name {quoted(path)}{suggestion(path, self._names)}")
        self.uses[path] = None
        python, kind = self._names[path]
        return Typed(f"({python})", kind, path)

    def exists(self, name: Name) -> Typed:
        return Typed(f"({self.name(name).python} is not None)", "Boolean")

    def total(self, call: Call) -> Typed:
        raise ValueError(f"{call.name} works only in a Map")

    def shared(self, python: str) -> str:
        return python
