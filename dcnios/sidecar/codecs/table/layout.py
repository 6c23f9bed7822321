"""Tells a table's header from the titles above it, and its data from rows of units and totals.

Each function looks at the first rows of a table. A row is left out only on clear evidence. Where there is
doubt, the reader stops and names the option that settles it.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

Row = Sequence[str]

SAMPLE_ROWS = 200

_COMPARED_ROWS = 20
_MOST_TITLES = 30
_MOST_PAIRS = 10
_YEARS = range(1800, 2101)
NUMBER, DATE, EMAIL, TEXT, MISSING = "number", "date", "email", "text", ""
_CURRENCY = "[$\xa3\xa5\u20ac]"
_SIGN = "[-+\u2212]"
_sort = re.compile(
    r"(?P<date>(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](?:\d\d?|[^\W\d]{3,9}\.?)[-/. ](?:\d\d){1,2})\.?"
    r"(?:[T ]\d\d?:\d\d.*)?|\d\d?:\d\d(?::\d\d)?)"
    rf"|(?P<number>\(?{_SIGN}?{_CURRENCY}?{_SIGN}? ?[.,]?\d+(?:[.,'\s]\d+)*(?:[eE][-+]?\d+)?"
    rf"\s?(?:{_CURRENCY}|%)?[-)]?)"
    r"|(?P<email>[^@\s]+@[^@\s.]+\.[^@\s]+)"
).fullmatch
_is_missing = re.compile(r"(?i)[-.?*]*|#.*|n/?a|nan|null|none|nil|\\N|-?inf|unknown|missing").fullmatch
is_unit = re.compile(rf"\(.+\)|\[.+\]|{_CURRENCY}|%|\xb0.|[kmc]?[gm]|EUR|USD|GBP|pcs|kWh?").fullmatch
_SUBTOTALS = ("subtotal", "sub total", "sub-total", "subtotals", "subtotale", "sous-total", "zwischensumme")
_LABELS = (
    *("total", "totals", "grand total", "totale", "totales", "totalt", "totaux", "totaal", "sum", "summe"),
    *(
        "summa",
        "suma",
        "gesamt",
        "insgesamt",
        "zusammen",
        "gesamtsumme",
        "razem",
        "ogółem",
        "celkem",
        "kokku",
    ),
    *(
        "yhteensä",
        "összesen",
        "toplam",
        "итого",
        "всего",
        "合计",
        "合計",
        "总计",
        "總計",
        "小计",
        "小計",
        "합계",
    ),
    *_SUBTOTALS,
)
TOTAL_PATTERN = "|".join(_LABELS)
is_total = re.compile(rf"(?i)\W*(?:{TOTAL_PATTERN})\W*").fullmatch


class Header(NamedTuple):
    place: int
    is_confirmed: bool = False
    """This is true if one of its names stands above numbers or dates."""
    rival: int | None = None
    """This later row may be the real header."""


def is_blank(row: Row) -> bool:
    return not "".join(row).strip()


def extent(row: Row) -> int:
    """Return the number of cells up to the last one that is filled."""
    return next((place for place in range(len(row), 0, -1) if row[place - 1].strip()), 0)


def repeats_header(row: Row, names: list[str]) -> bool:
    """The header comes again in files that were joined. With one column, a value like its name is data."""
    cells = [row[0].removeprefix("\ufeff").strip(), *(cell.strip() for cell in row[1:])]
    return len(names) > 1 and cells[: extent(cells)] == names


def is_other_header(row: Row, names: list[str]) -> bool:
    """Return whether a row has the header's names in any order or letter case."""
    cells = sorted(cell.lstrip("\ufeff").strip().lower() for cell in row[: extent(row)])
    return len(names) > 1 and cells == sorted(map(str.lower, names))


def spellings(words: Iterable[str]) -> frozenset[str]:
    """Return the usual spellings, since a set is quick enough to try on every row."""
    return frozenset(
        spell(word) for word in words for spell in (str, str.lower, str.upper, str.title, str.capitalize)
    )


def find_header(rows: Sequence[Row]) -> Header | None:
    """Return the row that follows any titles and comments. It may turn out to be data."""
    places = [place for place, row in enumerate(rows) if not is_blank(row)]
    if not places:
        return None
    filled = [rows[place] for place in places]
    first = 0
    while first + 1 < len(filled) and _is_comment(filled[first], filled[first + 1 : first + _COMPARED_ROWS]):
        first += 1
    places, filled = places[first:], filled[first:]
    # A header is usually complete, so the other rows need no counting if none is longer.
    longest = max(map(len, filled))
    widest = longest if filled_cells(filled[0]) == longest else max(map(filled_cells, filled))
    found = next((n for n, row in enumerate(filled) if not _is_narrow(row, filled[n + 1 :], widest)), 0)
    if not found:
        return Header(places[0])
    header, below = filled[found], filled[found + 1 :]
    if looks_like_data(header, below):
        return Header(places[0])
    is_confirmed = bool(names_above_values(header, below))
    is_apart = places[found] > places[found - 1] + 1
    if _are_titles(filled[:found], header, below, is_confirmed, is_apart):
        return Header(places[found], is_confirmed)
    return Header(places[0], rival=places[found])


def looks_like_data(row: Row, below: Sequence[Row]) -> bool:
    """Return whether a would-be header has values like those under it."""
    below = [other for other in below[:_COMPARED_ROWS] if other != row]
    values = {}
    for place, cell in enumerate(row):
        sort = sort_of(cell)
        if sort not in (TEXT, MISSING) and (_column_sort(below, place) or sort) == sort:
            values[place] = cell.strip()
    if not values:
        return _repeats_below(row, below) and not names_above_values(row, below)
    names = names_above_values(row, below)
    if not all(cell.isdecimal() and len(cell) < 10 for cell in values.values()):
        return len(names) < len(values)
    return not names and not are_labels({place: int(cell) for place, cell in values.items()}, row, below)


def looks_like_units(row: Row, header: Row, below: Sequence[Row], is_apart: bool) -> bool:
    """Return whether the first row holds units or more names. With `is_apart`, a gap is only above it."""
    if any(sort_of(cell) not in (TEXT, MISSING) for cell in row):
        return False
    # Merged cells leave names empty or repeated. More rows of names may follow, so look further down.
    spanned = [cell.strip() for cell in header[1 : extent(header)]]
    if "" in spanned or len(set(spanned)) < len(spanned):
        lower = below[len(below) // 2 :]
        full = (place for place in range(len(header)) if len(_column(lower, place)) == len(lower) > 1)
        if any(_column_sort(lower, place) in (NUMBER, DATE) for place in full):
            return True
    names = names_above_values(row, below)
    if not names:
        return False
    texts = {row[place].strip() for place in names}
    has_unnamed = any(place >= len(header) or not header[place].strip() for place in names)
    has_only_these = len(names) == filled_cells(row) < len(row)
    return len(texts) > 1 or any(map(is_unit, texts)) or has_unnamed or has_only_these or is_apart


def looks_like_totals(row: Row, above: Sequence[Row]) -> bool:
    """Return whether the last row has only numbers, with a word like Total or no label at all."""
    cells = {place: cell.strip() for place, cell in enumerate(row) if cell.strip()}
    labels = [place for place, cell in cells.items() if sort_of(cell) not in (NUMBER, MISSING)]
    if len(above) < 2 or len(labels) > 1 or len(labels) == len(cells):
        return False
    if labels:
        (place,) = labels
        is_first = place == min(cells) and bool(is_total(cells[place]))
        return is_first and cells[place] not in _column(above, place)
    gaps = [p for p in range(len(row)) if p not in cells and len(_column(above, p)) == len(above)]
    return len(above) > 2 and len(gaps) > 1 and gaps[0] == 0


def looks_like_subtotal(row: Row, others: Sequence[Row]) -> bool:
    """Total may be a category like any other, so such a row must also lack cells that all others have."""
    if row[0].strip().lower().rstrip(":") in _SUBTOTALS:
        return True
    records = others[:_COMPARED_ROWS]
    gaps = (place for place, cell in enumerate(row) if not cell.strip())
    return any(len(_column(records, place)) == len(records) > 1 for place in gaps)


def is_total_row(row: Row) -> bool:
    """Return whether a row starts with a word like Total, and otherwise has only numbers."""
    return bool(is_total(row[0])) and {sort_of(cell) for cell in row[1:]} - {MISSING} == {NUMBER}


def filled_cells(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def _is_comment(row: Row, below: Sequence[Row]) -> bool:
    """A header may start with # too, as in `#id,name`. It is then as wide as the data under it."""
    if not row[0].startswith("#"):
        return False
    following = below[0]
    if extent(row) == 1 == len(following):
        return row[0].startswith("# ") and sort_of(following[0]) != NUMBER
    if not extent(following) <= extent(row) <= len(following):
        return True
    is_prose = row[-1].startswith(" ") and not following[-1].startswith(" ")
    is_text = not looks_like_data(following, below[1:])
    return is_text and (
        is_prose or following[0][:2] == "# " or bool(names_above_values(following, below[1:]))
    )


def _is_narrow(row: Row, below: Sequence[Row], widest: int) -> bool:
    below = below[:_COMPARED_ROWS]
    longer = sum(len(other) > len(row) and extent(other) > len(row) for other in below)
    return 2 * filled_cells(row) <= widest or 2 * longer > len(below)


def _are_titles(
    titles: Sequence[Row], header: Row, below: Sequence[Row], is_confirmed: bool, is_apart: bool
) -> bool:
    """Return whether the rows above a header are surely no data, and no table of their own."""
    details = [row for row in titles if filled_cells(row) > 1 and not row[0].rstrip().endswith(":")]
    fitting = sum(len(row) >= extent(header) for row in below)
    if (
        len(titles) > _MOST_TITLES
        or len(details) > _MOST_PAIRS
        or sum(filled_cells(row) > 2 for row in details) > 2
        or any(sort_of(row[0]) in (NUMBER, DATE) for row in details)
        or 2 * fitting < len(below)
        or (not below and filled_cells(header) < 3)
    ):
        return False
    if is_confirmed:
        return is_apart or all(2 * filled_cells(row) <= len(header) for row in details)
    # A single column of values such as "Lee, Bo" must not become a table under a title.
    if any(cell.startswith(" ") for cell in header):
        return False
    return is_apart or (not details and " " in titles[0][0].strip())


def sort_of(cell: str) -> str:
    """Return what a cell seems to hold. Codes such as INV-001 and INV-002 are of one sort."""
    cell = cell.strip()[:100]
    if found := _sort(cell):
        return str(found.lastgroup)
    if _is_missing(cell):
        return MISSING
    code, digits = re.subn(r"\d", "0", cell)
    return code if digits > 2 and " " not in code else TEXT


def _column(rows: Sequence[Row], place: int) -> list[str]:
    return [cell for row in rows if place < len(row) and (cell := row[place].strip())]


def _column_sort(rows: Sequence[Row], place: int) -> str:
    """Return the sort that nearly all cells of a column have."""
    sorts = Counter(filter(None, map(sort_of, _column(rows[:_COMPARED_ROWS], place))))
    if not sorts:
        return MISSING
    ((sort, count),) = sorts.most_common(1)
    return sort if 4 * count >= 3 * sum(sorts.values()) else TEXT


def names_above_values(row: Row, below: Sequence[Row]) -> list[int]:
    places = (place for place, cell in enumerate(row) if sort_of(cell) == TEXT)
    return [place for place in places if _column_sort(below, place) in (NUMBER, DATE, EMAIL)]


def _repeats_below(row: Row, below: Sequence[Row]) -> bool:
    """A column's name is seldom one of its usual values."""
    names = [cell.strip() for cell in row]
    others = [other for other in below if not repeats_header(other, names[: extent(names)])]
    return any(_column(others, place).count(name) > 1 + len(others) // 4 for place, name in enumerate(names))


def are_labels(numbers: dict[int, int], row: Row, below: Sequence[Row]) -> bool:
    """Return whether whole numbers name columns, as years do, or 0, 1, 2 and so on."""
    values = list(numbers.values())
    if all(value in _YEARS for value in values):
        under = [cell for place in numbers for cell in _column(below, place)]
        return not under or not all(len(cell) == 4 and cell[:2] in ("18", "19", "20") for cell in under)
    is_counting = values == list(range(values[0], values[0] + len(values)))
    if not row[0].strip():
        return is_counting and values[0] == 0
    return is_counting and len(values) > 2 and (values[0] == 0 or 0 not in numbers)
