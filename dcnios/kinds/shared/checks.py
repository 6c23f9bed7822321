"""Several kinds share these checks: of keys in the file, and of a message's values in NiFi."""

import re
from collections.abc import Iterable, Iterator, Mapping

from dcnios.flow.group import ALWAYS, StepGroup
from dcnios.flow.text import Lookup, NifiExpression, argument, value_of

_NAME = r"[\w-]{1,63}(\.[\w-]{1,63})*\.?"
_IPV6 = r"\[?[0-9A-Fa-f]*(:[0-9A-Fa-f.]*){2,}\]?"


def missing_values(lookups: Iterable[Lookup]) -> Iterator[tuple[str, str]]:
    for lookup in lookups:
        if lookup.source == "attr" and lookup.default is None:
            yield f"{value_of(lookup)}:isEmpty()", f"This message has no value for {lookup}."
        if lookup.source == "msg":
            yield f"'{lookup.attribute}':isNull()", f"{lookup} was added meanwhile. Retry this message."


def none_of(faults: Iterable[str]) -> str:
    return ALWAYS.removesuffix("}") + "".join(f":and(${{{fault}:not()}})" for fault in faults) + "}"


def add_guard(group: StepGroup, name: str, faults: Mapping[str, str]) -> None:
    """Fail a message if one of the conditions holds.

    The guard is there even without conditions, so that adding a macro later takes no queue away.
    """
    reasons = "".join(f"${{{fault}:ifElse({argument(f'{why} ')}, '')}}" for fault, why in faults.items())
    group.add("parts/guard", name=name, condition=none_of(faults), reason=NifiExpression(reasons or "-"))


def host_name(text: str) -> str:
    if not re.fullmatch(f"{_NAME}|{_IPV6}", text):
        raise ValueError("Expected only a host's name or address. The port and the user have their own keys.")
    return text.strip("[]")


def check_pattern(pattern: str) -> None:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"This is read as a regular expression, and is not one: {error.msg}.") from None
    except (OverflowError, RecursionError):
        raise ValueError("This regular expression repeats too often, or nests too deeply.") from None
