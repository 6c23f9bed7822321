"""Puts a test's rows in place of a lookup's table, and keeps lookups away from database servers."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from dcnios.kinds.alterations.enrich import Enrich
from dcnios.kinds.passes import members
from dcnios.kinds.sql.address import dialect_of
from dcnios.rehearsal.hosting import Untestable
from dcnios.workflow.model import Element, Step

Rows = list[dict[str, Any]]


def lookup_names(elements: Iterable[Element]) -> list[str]:
    alterations = (each for element in elements for step in element.steps for each in members(step))
    return [name for each in alterations if isinstance(each.kind, Enrich) for name in _names(each)]


def stubbed(step: Step, lookups: Mapping[str, Rows]) -> Step:
    if "members" in step.settings:
        return replace(step, settings={"members": tuple(stubbed(each, lookups) for each in members(step))})
    if not isinstance(step.kind, Enrich):
        return step
    for name in _names(step):
        if name in lookups:
            return replace(step, settings={**step.settings, "stub": lookups[name]})
    advice = f"Give a test its rows under 'lookups', as '{step.settings['into']}'."
    if step.absent:
        raise Untestable(f"{step.absent[0]}\n{advice}")
    if step.settings["url"] and dialect_of(step.settings) != "sqlite":
        raise Untestable(f"'{step.name}' would ask a database server. {advice}")
    return step


def _names(step: Step) -> list[str]:
    """Its own name tells it from another that adds the same branch."""
    return list(filter(None, (step.name, step.settings["into"])))
