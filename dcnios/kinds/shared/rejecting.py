"""Declares the keys `on_error` and `max_rejects`, which the steps that can reject a record share."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from dcnios.sidecar.transforms.rejects import Limit
from dcnios.workflow import setting
from dcnios.workflow.model import Diagnostic
from dcnios.workflow.setting import Settings

_USUAL_LIMIT = Limit("", 10, is_percentage=True)


def _limit(text: str) -> Limit:
    if re.fullmatch(r"[0-9]{1,12}", text):
        return Limit("", int(text), is_percentage=False)
    if (found := re.fullmatch(r"([0-9]{1,3}(?:\.[0-9]{1,9})?) ?%", text)) and Decimal(found[1]) <= 100:
        return Limit("", Decimal(found[1]), is_percentage=True)
    raise ValueError(
        f"Expected a number of records, such as 25, or a percentage, such as 2.5%, not '{text}'."
    )


class RejectSettings(Settings):
    on_error = setting.choice(
        "With `reject`, the good records go on without the [bad ones](guides/bad-records.md).",
        ("fail", "reject"),
    ).default("fail")
    max_rejects = setting.text(
        f"A number or a percentage. With more bad records, the whole input fails. Default: `{_USUAL_LIMIT}`."
    ).check(_limit)


def limit_of(settings: Settings, label: str = "") -> Limit | None:
    """Return how many records a step may reject, or None if it rejects none."""
    if isinstance(settings, RejectSettings) and settings.on_error == "reject":
        return replace(settings.max_rejects or _USUAL_LIMIT, label=label)
    return None


def check_limit(settings: RejectSettings) -> Iterator[Diagnostic]:
    if settings.max_rejects and settings.on_error != "reject":
        yield Diagnostic("max_rejects", "This key needs 'on_error: reject'.")
