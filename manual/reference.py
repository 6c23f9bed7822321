"""This module writes docs/reference.

Each page is a Jinja template under pages/. A kind's page comes from `_kind.md`, which also takes in the
template at the kind's own path, if there is one. That holds prose too long for a docstring.
"""

import inspect
import textwrap
from importlib import import_module
from pathlib import Path
from typing import Any

import jinja2

from dcnios.kinds import all_kinds, own_kinds
from dcnios.workflow.model import Kind, Role
from dcnios.workflow.subworkflows import Subworkflow
from dcnios.workflow.values.objects import object_keys
from manual import commands, functions, keys, markdown

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / "docs" / "reference"
NOTICE = "<!-- `make docs` writes this page from the code and manual/pages. Edit those. -->"


def kind_page(kind: Kind) -> str:
    if kind.role is Role.EITHER:
        return "subworkflow.md" if isinstance(kind, Subworkflow) else f"{kind.name.lower()}.md"
    return f"{kind.role.lower()}s/{kind.name.lower()}.md"


def kind_title(kind: Kind) -> str:
    return f"{kind.name} {kind.role.lower()}" if kind.role in (Role.SOURCE, Role.DESTINATION) else kind.name


def _example(kind: Kind) -> str:
    entry = textwrap.indent(kind.example, "    ").removeprefix("    ")
    if kind.role is Role.ALTERATION:
        return f"alterations:\n  - {entry}"
    text = f"{kind.name}:\n  - {entry}"
    return text if kind.role is Role.EITHER else f"{kind.role}:\n{textwrap.indent(text, '  ')}"


def _value(path: str) -> Any:
    """Return a constant of the package by its dotted path. A renamed constant stops `make docs`."""
    module, _, name = path.rpartition(".")
    return getattr(import_module(f"dcnios.{module}"), name)


def _size(count: int) -> str:
    units = (("MB", 1 << 20), ("MB", 10**6), ("KB", 1 << 10), ("KB", 1000), ("bytes", 1))
    return next(f"{count // unit:,} {name}" for name, unit in units if count % unit == 0)


@jinja2.pass_context
def _linked(context: jinja2.runtime.Context, text: str) -> str:
    return markdown.moved_to(f"reference/{context['page']}", text)


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("pages")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"linked": _linked, "size": _size, "commas": "{:,}".format}
    environment.globals |= {
        "value": _value,
        "number": lambda path: f"{_value(path):,}",
        "size": lambda path: _size(_value(path)),
        "code": markdown.code,
        "kinds": own_kinds(),
        "kind_page": kind_page,
        "kind_title": kind_title,
        "example": _example,
        "paragraphs": lambda kind: inspect.cleandoc(kind.__doc__ or "").split("\n\n"),
        "value_keys": object_keys(all_kinds()),
        "keys": keys,
        "commands": commands,
        "functions": functions,
    }
    return environment


def reference() -> dict[Path, str]:
    """Return the text of every generated page."""
    environment = _environment()
    kinds = {kind_page(kind): kind for kind in own_kinds()}
    pages = {}
    for page in {*environment.list_templates(), *kinds} - {"_kind.md"}:
        template = environment.get_template("_kind.md" if page in kinds else page)
        text = template.render(page=page, kind=kinds.get(page))
        pages[REFERENCE / page] = f"{text.strip()}\n\n{NOTICE}\n"
    return pages


def written_pages() -> dict[Path, str]:
    """Return the generated pages that are on disk. The others there are written by hand."""
    pages = {path: path.read_text(encoding="utf-8") for path in REFERENCE.rglob("*.md")}
    return {path: text for path, text in pages.items() if NOTICE in text}


def write_reference() -> None:
    pages = reference()
    for path in written_pages().keys() - pages.keys():
        path.unlink()
    for path, text in pages.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
