"""This module writes the NiFi expressions that decide when a failed message is tried again."""

import re
from collections.abc import Mapping

from dcnios.flow.text import short_hash

WAIT, WAIT_IN_ORDER = "Retry or park", "Retry in order or park"
CHOSEN = "chosen"
"""By this route, `failures park` and `failures drop` take a message out of its retries."""
NOT_BEFORE, IS_OUTAGE = "dcnios.not_before", "dcnios.outage"
LONGEST_SLEEP_SECONDS = 8
"""NiFi may leave a waiting message alone for this long. It is set in the template `parts/retry`."""

_PAUSES = "1,3,7,15"
_LONGEST_PAUSE = 30
_LONGEST_WAIT_SECONDS = 86_400
_NOBODY = "${uuid:isNull()}"
_CHOICE = re.compile(r"(?<=^\$\{literal\().*?(?=\):equals\('true'\))")


def attempts_attribute(group: str) -> str:
    """Name the attribute that counts a message's failures in this group. It is 0 once it is given up."""
    return f"dcnios.attempts.{short_hash(group)}"


def notes(group: str, is_temporary: str | None, most: int | None) -> dict[str, str]:
    """Return the attributes that follow a message's attempts.

    The count is 0 when the message is given up, so that it starts afresh if it is sent back.
    """
    attempts, first = attempts_attribute(group), first_failure_attribute(group)
    made = f"{attempts}:replaceEmpty('0'):plus(1)" + (f":mod({most})" if most else "")
    return {
        attempts: f"${{literal({is_temporary}):equals('true'):ifElse(${{{made}}}, '0')}}"
        if is_temporary
        else "0",
        first: f"${{{first}:replaceEmpty(${{uuid:append(' '):append(${{now():toNumber()}})}})}}",
    }


def first_failure_attribute(group: str) -> str:
    """Name the attribute with the message's uuid and the time, as of its first failure in this group.

    Batching gives a message another uuid on each attempt, so `failures` uses this one as its id.
    """
    return f"dcnios.first_failure.{short_hash(group)}"


def conditions(group: str) -> dict[str, str]:
    """Return the routes of a waiting message. NiFi would copy it if it met more than one."""
    attempts = attempts_attribute(group)
    pause = f"literal('{_PAUSES}'):getDelimitedField(${{{attempts}}}):replaceEmpty('{_LONGEST_PAUSE}')"
    is_due = (
        f"now():toNumber():ge(${{{pause}:multiply(1000):plus(${{dcnios.failed_at}})}})"
        f":and(${{now():toNumber():ge(${{{NOT_BEFORE}:replaceEmpty('0')}})"
        f":or(${{now():toNumber():minus(${{dcnios.failed_at}}):ge({_LONGEST_WAIT_SECONDS * 1000})}})}})"
    )
    moves = f"{IS_OUTAGE}:equals('false'):and(${{RouteOnAttribute.Route:equals('aside'):not()}})"
    is_chosen = f"literal({_NOBODY}):equals('true')"
    stays = f"{is_chosen}:not():and(${{{attempts}:gt(0)}})"
    return {
        CHOSEN: f"${{{is_chosen}:and(${{{attempts}:gt(0)}})}}",
        "retry": f"${{{stays}:and(${{{moves}:not()}}):and(${{{is_due}}})}}",
        "aside": f"${{{stays}:and(${{{moves}}})}}",
        "park": f"${{{attempts}:gt(0):not()}}",
    }


def choosing(properties: Mapping[str, str | None], rule: str = _NOBODY) -> dict[str, str]:
    """Return the routes of a deployed processor, changed so that the messages that meet `rule` are chosen."""
    found = {key: value for key, value in properties.items() if value and _CHOICE.search(value)}
    return {key: _CHOICE.sub(lambda _: rule, value) for key, value in found.items()}
