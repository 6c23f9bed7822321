"""Prints what a change does."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import click

from dcnios.cli.common import printable
from dcnios.deploy.preview import ADD, CHANGE, REMOVE, Difference, KeyChange, Preview

_SIGNS = {ADD: ("+", "green"), CHANGE: ("~", "yellow"), REMOVE: ("-", "red")}
_SECRET = {ADD: "set", CHANGE: "changed", REMOVE: "removed"}
_LONGEST_VALUE = 400
_LONGEST_PAIR = 70


def show(preview: Preview) -> None:
    for line in lines_of(preview):
        click.echo(line)


def as_json(preview: Preview) -> dict[str, Any]:
    return {**asdict(preview), "messages": [each._asdict() for each in preview.messages]}


def lines_of(preview: Preview) -> Iterator[str]:
    for difference in (*preview.elements, *preview.connections):
        sign, colour = _SIGNS[difference.action]
        kind = f" ({difference.kind})" if difference.kind else ""
        yield click.style(printable(f"{sign} {difference.name}{kind}"), fg=colour)
        yield from (printable(f"    {line}") for line in _details(difference))
    yield from preview.outside
    if preview.restarts:
        yield f"Restarts: {', '.join(preview.restarts)}"
    for group, queued, parked in preview.messages:
        counts = [f"{queued} queued, to move on first"] * bool(queued) + [f"{parked} parked"] * bool(parked)
        yield f"Messages in '{group}': {'; '.join(counts)}"
    yield from map(printable, preview.notes)


def _details(difference: Difference) -> Iterator[str]:
    for change in difference.keys:
        yield from [f"{change.key}: {_value(change.new)}"] if difference.action == ADD else _key(change)
    yield from (f"undoing an edit: {edit}" for edit in difference.reverts)
    if difference.action == CHANGE and not difference.keys and not difference.reverts:
        yield "follows a change of its connections, of what it refers to, or of DCNiOS"


def _key(change: KeyChange) -> list[str]:
    if change.old is None and change.new is None:
        return [f"{change.key}: {_SECRET[change.action]}"]
    old, new = _value(change.old), _value(change.new)
    if len(old + new) > _LONGEST_PAIR:
        return [f"{change.key}:", f"    from {old}", f"    to   {new}"]
    return [f"{change.key}: {old} -> {new}"]


def _value(text: str | None) -> str:
    if text is None:
        return "(not set)"
    shown = (
        text if text and text.isprintable() and text == text.strip() else json.dumps(text, ensure_ascii=False)
    )
    return shown if len(shown) <= _LONGEST_VALUE else f"{shown[:_LONGEST_VALUE]}..."
