"""Reads the files under templates/. Their tags mark the places that a kind fills in."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml

_PACKAGE = Path(__file__).resolve().parent.parent
# Inside the package once installed, beside it in a checkout.
FOLDER = _PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent / "templates"


@dataclass(frozen=True)
class Slot:
    tag: str
    """text: users' text for a property without expression language. expression: for one with it.
    value: ours, taken as it is. service: the name of a controller service of the same group."""
    name: str


class _Loader(yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader):  # type: ignore[misc]
    pass


for _tag in ("text", "expression", "value", "service"):
    _Loader.add_constructor(f"!{_tag}", lambda _, node: Slot(node.tag[1:], node.value))


@cache
def read_template(name: str) -> dict[str, Any]:
    template: dict[str, Any] = yaml.load(read_text(f"{name}.yaml"), _Loader)
    return template


def read_text(name: str) -> str:
    return (FOLDER / name).read_text(encoding="utf-8")
