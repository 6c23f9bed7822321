"""A module per kind. One that defines KIND in a package below is found without further registration."""

import importlib
import pkgutil
from functools import cache

from dcnios.workflow.model import Kind


@cache
def all_kinds() -> tuple[Kind, ...]:
    from dcnios.kinds.generic import KIND
    from dcnios.workflow.subworkflows import Subworkflow

    kinds = []
    for role in ("sources", "alterations", "destinations"):
        package = importlib.import_module(f"{__name__}.{role}")
        for module in pkgutil.iter_modules(package.__path__):
            kinds.append(importlib.import_module(f"{package.__name__}.{module.name}").KIND)
    return (*kinds, KIND, Subworkflow())
