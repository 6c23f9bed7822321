"""Holds a module for each kind, and lists these kinds together with those of installed plug-ins.

A module under `sources`, `alterations` or `destinations` that defines KIND needs no further registration.
Name it after its kind, so that a file which uses the kind imports no other.
"""

import importlib
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from typing import Any

from dcnios.config import entry_points
from dcnios.config.entry_points import KINDS, PluginError
from dcnios.config.nodes import fold
from dcnios.workflow.model import Kind, Kinds, Role
from dcnios.workflow.subworkflows import Subworkflow

_PACKAGES = {Role.SOURCE: "sources", Role.ALTERATION: "alterations", Role.DESTINATION: "destinations"}
_SUBWORKFLOW = Subworkflow()


class _Installed(Kinds):
    def __iter__(self) -> Iterator[Kind]:
        return iter(_with_plugins())

    def named(self, name: str, role: Role) -> Kind | None:
        found = (kind for kind in self._likeliest_first(name, role) if kind.role is role)
        return next((kind for kind in found if fold(name) in _spellings(kind)), None)

    def flat(self, name: str) -> Kind | None:
        found = self._likeliest_first(name, Role.EITHER, Role.SOURCE, Role.DESTINATION)
        return next((kind for kind in found if fold(name) in map(fold, kind.flat)), None)

    def _likeliest_first(self, name: str, *roles: Role) -> Iterator[Kind]:
        """Only an alias, a plug-in or a mistake leads past the modules of this name."""
        yield _SUBWORKFLOW
        yield from (_kind_in(module) for role in roles if (module := _modules(role).get(fold(name))))
        yield from self


def all_kinds() -> Kinds:
    return _Installed()


def exactly_named(name: str, role: Role) -> Kind | None:
    """Return a kind by its proper name. Unlike a search for an alias, a miss imports no other kind."""
    names = [*_modules(role), _SUBWORKFLOW.name, *entry_points.installed(KINDS)]
    return all_kinds().named(name, role) if fold(name) in map(fold, names) else None


@cache
def _modules(role: Role) -> dict[str, str]:
    """Return the modules of a role's kinds, by their folded names."""
    if role is Role.EITHER:
        return {"generic": "generic"}
    files = sorted(os.listdir(os.path.join(__path__[0], _PACKAGES[role])))
    names = (file.removesuffix(".py") for file in files if file.endswith(".py") and file[0].isalpha())
    return {fold(name): f"{_PACKAGES[role]}.{name}" for name in names}


def _kind_in(module: str) -> Kind:
    kind: Kind = importlib.import_module(f"{__name__}.{module}").KIND
    return kind


@cache
def own_kinds() -> tuple[Kind, ...]:
    return (*(_kind_in(module) for role in Role for module in _modules(role).values()), _SUBWORKFLOW)


@cache
def _with_plugins() -> tuple[Kind, ...]:
    kinds = list(own_kinds())
    for name in entry_points.installed(KINDS):
        with suppress(PluginError):  # A file that uses the kind is told why it is missing.
            kinds += entry_points.load(KINDS, name, partial(_checked, name, kinds))
    return tuple(kinds)


def _checked(name: str, earlier: list[Kind], loaded: Any) -> list[Kind]:
    """Return an entry point's kinds. A source and a destination of one name come as a tuple."""
    given = loaded if isinstance(loaded, tuple) else (loaded,)
    kinds = [each() if isinstance(each, type) else each for each in given]
    for number, kind in enumerate(kinds):
        if not isinstance(kind, Kind):
            raise PluginError("Its entry point must name a subclass of Source, Alteration or Destination.")
        if fold(kind.name) != fold(name):
            raise PluginError(f"Its entry point must have the name of its kind, '{kind.name}'.")
        # A missing declaration must fail here, where it stops no other file.
        if not hasattr(kind, "components"):
            raise PluginError('Its kind must name its jobs, as in components = {"Store": "Store"}.')
        _ = kind.role, kind.fields, [field.schema() for field in kind.fields]
        others = (each for each in (*earlier, *kinds[:number]) if each.role is kind.role)
        if _spellings(kind) & set().union(*map(_spellings, others)):
            raise PluginError(f"There already is a {kind.role.lower()} of this name.")
    return kinds


def _spellings(kind: Kind) -> set[str]:
    return {fold(name) for name in (kind.name, *kind.aliases)}
