"""Tells rows like `Total North` or `North Total` from the records of a firm that is called Total Oil."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import islice, takewhile

from dcnios.sidecar.codecs.table import layout
from dcnios.sidecar.codecs.table.layout import MISSING, NUMBER, TOTAL_PATTERN, Row, sort_of

is_label = re.compile(rf"(?is)\W*(?:{TOTAL_PATTERN})\b.*|.*\b(?:{TOTAL_PATTERN})\W*").fullmatch
_COMPARED = 40
_MOST_SUMMED = 2000
_WORDS = TOTAL_PATTERN.split("|")
_STEMS = [word for word in _WORDS if not any(other in word for other in _WORDS if other != word)]
_ASCII_STEMS = list(filter(str.isascii, _STEMS))
_NOT_OF_A_NUMBER = {mark: re.compile(rf"[^0-9{mark}]").sub for mark in ".,"}


def has_label(cells: Sequence[str]) -> bool:
    """Return whether any cell names a total. Every row is asked, so most take only a search for words."""
    text = "\n".join(cells).lower()
    found = [stem for stem in (_ASCII_STEMS if text.isascii() else _STEMS) if stem in text]
    return bool(found) and any(
        is_label(cell.strip()) for cell in {*cells} if any(stem in cell.lower() for stem in found)
    )


def has_only_label_and_numbers(row: Row) -> bool:
    return has_label(row[:1]) and {sort_of(cell) for cell in row[1:]} - {MISSING} == {NUMBER}


def is_subtotal(row: Row, others: Sequence[Row], upwards: Iterable[Row]) -> bool:
    """Return whether a labelled row lacks cells that all others have, or adds up the rows just above it."""
    if layout.looks_like_subtotal(
        row, [each for each in others[:_COMPARED] if not is_label(each[0].strip())]
    ):
        return True
    filled = (each for each in upwards if not layout.is_blank(each))
    group = list(takewhile(lambda each: not has_only_label_and_numbers(each), islice(filled, _MOST_SUMMED)))
    places = [place for place, cell in enumerate(row) if sort_of(cell) == NUMBER]
    # Some columns may hold a mean or a share, and one small number may be a sum by chance.
    sums = sum(any(_adds_up(row[place], group, place, mark) for mark in ".,") for place in places)
    return 2 * sums >= len(places)


def _adds_up(cell: str, group: Sequence[Row], place: int, mark: str) -> bool:
    wanted, total = _amount(cell, mark), Decimal(0)
    for count, row in enumerate(group if wanted else (), 1):
        total += _amount(row[place], mark) if place < len(row) else 0
        if count > 1 and total == wanted:
            return True
    return False


def _amount(cell: str, mark: str) -> Decimal:
    """Read a number with this decimal mark. Any other cell counts as nothing."""
    digits = _NOT_OF_A_NUMBER[mark]("", cell[:100]).replace(",", ".")
    if sort_of(cell) != NUMBER or digits.count(".") > 1 or not digits.strip("."):
        return Decimal(0)
    return -Decimal(digits) if {*cell} & {"-", "(", "\u2212"} else Decimal(digits)
