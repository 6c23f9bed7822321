"""Checks on a message's values before a destination sends it. A fault is the inside of an expression."""

from collections.abc import Iterable, Iterator, Mapping

from dcnios.flow.group import ALWAYS, StepGroup
from dcnios.flow.text import Expression, Lookup, argument, value_of


def missing_values(lookups: Iterable[Lookup]) -> Iterator[tuple[str, str]]:
    for lookup in lookups:
        if lookup.source == "attr" and lookup.default is None:
            yield f"{value_of(lookup)}:isEmpty()", f"This message has no value for {lookup}."
        if lookup.source == "msg":
            yield f"'{lookup.attribute}':isNull()", f"{lookup} was added meanwhile. Retry this message."


def none_of(faults: Iterable[str]) -> str:
    return ALWAYS.removesuffix("}") + "".join(f":and(${{{fault}:not()}})" for fault in faults) + "}"


def add_guard(group: StepGroup, name: str, faults: Mapping[str, str]) -> None:
    """Added even without faults, so that adding a macro later takes no queue away."""
    reasons = "".join(f"${{{fault}:ifElse({argument(f'{why} ')}, '')}}" for fault, why in faults.items())
    group.add("parts/guard", name=name, condition=none_of(faults), reason=Expression(reasons or "-"))
