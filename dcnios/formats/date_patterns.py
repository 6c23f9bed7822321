"""Splits a date pattern for the column writer."""

from dcnios.sidecar.types.date_patterns import DatePattern


def date_tokens(source: str) -> tuple[tuple[str, str], ...]:
    return tuple(
        (token.source if token.field else "", token.literal) for token in DatePattern(source).written
    )
