"""This writes docs/reference.md from the kinds' own modules."""

import inspect
import textwrap
from collections.abc import Iterator, Sequence

from dcnios.kinds import all_kinds, own_kinds
from dcnios.workflow import keys
from dcnios.workflow.fields import Choice, Field, Section, Table
from dcnios.workflow.model import Kind, Role
from dcnios.workflow.subworkflows import Subworkflow
from dcnios.workflow.testing_keys import TESTS
from dcnios.workflow.values.objects import object_keys

_INTRODUCTION = """# Reference

Every key of a workflow file. [The workflow file](guides/workflow-file.md) explains how they fit together.
*Secret* keys reach NiFi only as sensitive parameters. *Per message* keys take `${attr:…}`, `${msg:…}` and
`${date:…}`. This page is written by `make docs`."""


def reference() -> str:
    blocks = [_INTRODUCTION]
    for heading, fields in (
        ("The file", keys.TOP),
        ("Under `nifi`", (*keys.LOGIN, keys.EXTENDS, keys.PYTHON, keys.CONNECTION)),
        ("Every source and destination", keys.ELEMENT),
        ("Every alteration", keys.ALTERATION),
        ("Each entry under `values`", object_keys(all_kinds())),
        ("Under `tests`", TESTS.fields),
    ):
        blocks += [f"## {heading}", _table(fields)]
    for role in Role:
        blocks.append("## Either" if role is Role.EITHER else f"## {role}s")
        blocks += [block for kind in own_kinds() if kind.role is role for block in _kind(kind)]
    return "\n\n".join(blocks) + "\n"


def _kind(kind: Kind) -> Iterator[str]:
    is_alteration = kind.role is Role.ALTERATION
    yield f"### {kind.name}" + (
        f" {kind.role.lower()}" if kind.role in (Role.SOURCE, Role.DESTINATION) else ""
    )
    yield inspect.cleandoc(kind.__doc__ or "")
    entry = textwrap.indent(kind.example, "    ").removeprefix("    ")
    yield f"```yaml\n{'alterations' if is_alteration else kind.name}:\n  - {entry}\n```"
    yield _table(kind.fields)
    also = f" The kind may also be written {_names(kind.aliases)}." if kind.aliases else ""
    if not isinstance(kind, Subworkflow):
        yield f"Components: {_names(list(kind.components)) or 'its own processors'}.{also}"


def _table(fields: Sequence[Field]) -> str:
    return "\n".join(["| Key | Default | Meaning |", "|---|---|---|", *_rows(fields, "")])


def _rows(fields: Sequence[Field], prefix: str) -> Iterator[str]:
    for field in fields:
        value = field.each if isinstance(field, Table) else field
        notes = [field.doc]
        notes += [f"One of {_names(field.choices)}."] if isinstance(field, Choice) else []
        notes += [f"Also {_names(field.aliases)}."] if field.aliases else []
        notes += ["*Secret.*"] * value.secret + ["*Per message.*"] * value.per_message
        yield f"| `{prefix}{field.name}` | {_default(field)} | {' '.join(notes)} |"
        if isinstance(field, Section):
            yield from _rows(field.fields, f"{prefix}{field.name}.")


def _default(field: Field) -> str:
    if field.default is None or field.default == ():
        return "required" if field.required else ""
    return f"`{str(field.default).lower() if isinstance(field.default, bool) else field.default}`"


def _names(names: Sequence[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


if __name__ == "__main__":
    print(reference(), end="")
