"""The `dictionary` command shows the merged tree of a workflow's formats."""

from collections.abc import Iterator
from typing import Any

import click

from dcnios.cli.common import json_option, load, workflow_options
from dcnios.cli.output import print_json, table
from dcnios.compiler.dictionary import (
    Array,
    Branches,
    Dictionary,
    Enumeration,
    Member,
    NamedType,
    RecordType,
    Type,
)
from dcnios.workflow.load import LoadRequest

Row = tuple[str, str]


@click.command()
@workflow_options()
@json_option
def dictionary(request: LoadRequest, as_json: bool) -> None:
    """List the fields and types of the workflow's records."""
    merged = load(request).dictionary
    if as_json:
        messages = {member.name: _described(member.type) for member in merged.messages.members}
        print_json({"messages": messages, "types": {name: _described(t) for name, t in merged.types.items()}})
    elif merged.messages.members:
        click.echo(table(("NAME", "TYPE"), _rows(merged)))
    else:
        click.echo(f"{request.path} has no format that gives messages.")


def _rows(merged: Dictionary) -> Iterator[Row]:
    opened: set[str] = set()
    pending = [(member, "", "") for member in reversed(merged.messages.members)]
    while pending:
        member, lead, indent = pending.pop()
        words, children = _opened(merged, member.type, opened)
        yield lead + member.name, ", ".join(filter(None, [words, "optional" if member.optional else ""]))
        for place, child in enumerate(reversed(children)):
            pending.append(
                (child, indent + ("├─ " if place else "└─ "), indent + ("│  " if place else "   "))
            )


def _opened(merged: Dictionary, of: Type, opened: set[str]) -> tuple[str, tuple[Member, ...]]:
    """Describe a type, and return its members. The members of a named type are returned only once."""
    match of:
        case NamedType(name) if name in opened:
            return f"{name}, as above", ()
        case NamedType(name):
            opened.add(name)
            words, members = _opened(merged, merged.types[name], opened)
            return f"{name}: {words}" if words else name, members
        case Array(item):
            words, members = _opened(merged, item, opened)
            return f"array of {words or 'sequences'}", members
        case Enumeration(values):
            return " | ".join(name for name, _ in values), ()
        case RecordType(members, is_choice, others, label):
            words = ": ".join(filter(None, [label, "one of" if is_choice else ""]))
            return words, (*members, Member("*", others)) if others else members
        case Branches(members):
            return "", members
    return str(of), ()


def _described(of: Type) -> dict[str, Any]:
    match of:
        case NamedType(name):
            return {"type": "named", "name": name}
        case Array(item):
            return {"type": "array", "item": _described(item)}
        case Enumeration(values):
            return {"type": "enumeration", "values": dict(values)}
        case RecordType(members, is_choice, others):
            listed = {each.name: _described(each.type) | {"optional": each.optional} for each in members}
            described = {"type": "choice" if is_choice else "sequence", "members": listed}
            return described | ({"others": _described(others)} if others else {})
        case Branches(members):
            return {"type": "branches", "members": {each.name: _described(each.type) for each in members}}
    return {"type": str(of)}
