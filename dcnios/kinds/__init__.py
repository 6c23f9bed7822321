"""Holds a module for each kind, and lists these kinds together with those of installed plug-ins.

A module under `sources`, `alterations` or `destinations` that defines KIND needs no further registration.
"""

import importlib
import pkgutil
from contextlib import suppress
from functools import cache, partial
from typing import Any

from dcnios.config import entry_points
from dcnios.config.entry_points import KINDS, PluginError
from dcnios.config.nodes import fold
from dcnios.workflow.model import Kind


@cache
def own_kinds() -> tuple[Kind, ...]:
    from dcnios.kinds.generic import KIND
    from dcnios.workflow.subworkflows import Subworkflow

    kinds = []
    for role in ("sources", "alterations", "destinations"):
        package = importlib.import_module(f"{__name__}.{role}")
        for module in pkgutil.iter_modules(package.__path__):
            kinds.append(importlib.import_module(f"{package.__name__}.{module.name}").KIND)
    return (*kinds, KIND, Subworkflow())


@cache
def all_kinds() -> tuple[Kind, ...]:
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
        _ = kind.role, kind.fields, kind.components, [field.schema() for field in kind.fields]
        others = (each for each in (*earlier, *kinds[:number]) if each.role is kind.role)
        if _spellings(kind) & set().union(*map(_spellings, others)):
            raise PluginError(f"There already is a {kind.role.lower()} of this name.")
    return kinds


def _spellings(kind: Kind) -> set[str]:
    return {fold(name) for name in (kind.name, *kind.aliases)}
