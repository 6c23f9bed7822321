"""Spells the objects in a job's settings, such as codecs and steps, as a module that builds them again."""

import dataclasses
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from dcnios.sidecar.code import Code

_LITERALS = (type(None), bool, int, float, str, bytes)


def holds_object(value: object) -> bool:
    """Return whether a setting is more than JSON can carry."""
    if isinstance(value, dict):
        return any(map(holds_object, value.values()))
    if isinstance(value, list | tuple):
        return any(map(holds_object, value))
    return isinstance(value, bytes | Decimal | frozenset) or dataclasses.is_dataclass(value)


class Embedding:
    """Its `source` defines SETTINGS. Text enters it only as a literal, so it is never code."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.codes: list[Code] = []
        self._classes: dict[type, str] = {}
        spelt = self._spelt(dict(settings))
        imports = (f"from {of.__module__} import {of.__name__} as {n}\n" for of, n in self._classes.items())
        self.source = f"{''.join(imports)}SETTINGS = {spelt}\n"

    def _spelt(self, value: Any) -> str:
        if type(value) in _LITERALS:
            return ascii(value)
        if type(value) is dict:
            return f"{{{','.join(f'{self._spelt(key)}:{self._spelt(each)}' for key, each in value.items())}}}"
        if type(value) in (list, tuple):
            items = "".join(f"{self._spelt(item)}," for item in value)
            return f"[{items}]" if type(value) is list else f"({items})"
        if type(value) is frozenset:
            return f"frozenset([{','.join(sorted(map(self._spelt, value)))}])"
        name = self._classes.setdefault(type(value), f"_{len(self._classes)}")
        if isinstance(value, Code):
            self.codes.append(value)
            return f"{name}({value.source!a}).precompiled()"
        if isinstance(value, Decimal):
            return f"{name}({getattr(value, 'text', str(value))!a})"
        keys = value._fields if isinstance(value, tuple) else [f.name for f in dataclasses.fields(value)]  # type: ignore[attr-defined]
        return f"{name}({','.join(f'{key}={self._spelt(getattr(value, key))}' for key in keys)})"
