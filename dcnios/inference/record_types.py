"""Finds the record types of a file that needs a grammar, and the fields of each type."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import NamedTuple

from dcnios.inference.fixed_fields import Ruler
from dcnios.inference.odd_rows import Findings, OddRow, Row, find_odd_rows
from dcnios.inference.sample import NoFormat, Sample
from dcnios.sidecar.codecs.errors import quoted
from dcnios.sidecar.codecs.table import layout
from dcnios.sidecar.codecs.text import MAX_RECORD_LENGTH, TOO_LONG, UTF8

HEADER, DETAIL, TRAILER, FILLER = "Header", "Detail", "Trailer", "Filler"
GROUP_TRAILERS = ("IEA", "UNZ")
"""These end an X12 or EDIFACT file. They count groups, and not records."""

_FIRST_RECORDS = 500
_MOST_TYPES = 100
_MOST_FIXED_TYPES = 15
_BLOCK = 1 << 16
# The CNAB 240 files of Brazilian banks have their record type here.
_CNAB = slice(7, 8)
_TAG_PLACES = (slice(0, 1), slice(0, 2), slice(0, 3), _CNAB)
_is_tag = re.compile("[A-Z0-9]{1,10}|Header|Detail|Trailer|Footer").fullmatch
_opens = re.compile("(?i)F?H|HD|F?HDR|HEAD(?:ER)?|0+1?|1[01]?0?|A|ISA|UNB|MSH").fullmatch
_closes = re.compile("(?i)F?[TF]|TR|TRL|TLR|FTR|TRAILER|FOOTER|END|EOF|Z+|9+0?|09|88").fullmatch


class Delimiters(NamedTuple):
    """The patterns mean the same in Python and in a grammar."""

    separator: str
    cell: str
    terminator: str = "\n"
    end: str = r"\r?\n"
    """This is the terminator's pattern."""
    quote: str = ""
    escape: str = ""

    @property
    def boundary(self) -> str:
        """Return the pattern that finds a record's end without reading its cells."""
        escape = re.escape(self.escape)
        return f"(?<!{escape})(?:{escape * 2})*{self.end}" if escape else self.end

    def split(self, record: str) -> list[str]:
        cell = f'"(?:[^"]|"")*"|{self.cell}' if self.quote else self.cell
        return re.findall(f"(?:^|{re.escape(self.separator)})({cell})", record)


@dataclass
class RecordType:
    tag: str
    start: str
    """This pattern recognises a record of the type."""
    name: str = ""
    count: int = 0
    last: str = ""
    """This is the text of its last record."""
    field_counts: set[int] = field(default_factory=set)
    ruler: Ruler = field(default_factory=Ruler)
    field_names: list[str] = field(default_factory=list)


@dataclass
class FileLayout:
    types: list[RecordType]
    delimiters: Delimiters | None = None
    tag_place: slice | None = None


def delimited(sample: Sample) -> FileLayout | None:
    """Return the layout of a file whose records each start with their type and a separator."""
    if not (delimiters := _delimiters(sample.text())):
        return None
    rows = [delimiters.split(each) for each in islice(_records(sample, delimiters.boundary), _FIRST_RECORDS)]
    tags = Counter(row[0] for row in rows)
    stray = next((tag for tag in tags if not _is_tag(tag)), None)
    if stray is not None and delimiters.terminator not in "\r\n" and _opens(rows[0][0]):
        raise NoFormat(f"its records start with their type, but one starts with {quoted(stray)}.")
    if len(tags) < 2 or stray is not None:
        return None
    is_regular = len(set(map(len, rows))) == 1
    is_widest = len(rows[0]) >= max(map(len, rows)) and tags[rows[0][0]] == 1
    may_be_names = is_widest and not re.search(r"(?:^| )[-/.\d]{6}", " ".join(rows[0][1:]))
    is_known = bool(_opens(rows[0][0])) and (tags[rows[0][0]] == 1 or delimiters.terminator != "\n")
    # In a table, the first cell does not decide how long a row is.
    lengths = {len(row) for row in rows if row[0] == rows[0][0]}
    usual = max((tag for tag in tags if tag != rows[0][0]), key=tags.__getitem__)
    differs = lengths.isdisjoint(len(row) for row in rows if row[0] == usual)
    if not is_known and (may_be_names or not differs or tags[usual] < 2 or 2 * len(tags) > len(rows)):
        return None
    types: dict[str, RecordType] = {}
    kind = None
    for record in _records(sample, delimiters.boundary):
        cells = delimiters.split(record)
        if not (kind := types.get(cells[0])):
            if len(types) == _MOST_TYPES or not _is_tag(cells[0]):
                return None
            mark = f"{delimiters.quote}?" * bool(delimiters.quote)
            kind = types[cells[0]] = RecordType(cells[0], f"{mark}{cells[0]}(?![A-Za-z0-9])")
        kind.count, kind.last = kind.count + 1, record
        kind.field_counts.add(len(cells))
    assert kind
    # Rows that are numbered from 1 are no record types.
    is_numbered = all(tag.isdigit() for tag in types) and all(each.count == 1 for each in types.values())
    if (is_regular or may_be_names or is_numbered) and not (
        is_known and _closes(kind.tag) and kind.count == 1
    ):
        return None
    if is_regular and (is_numbered or types[rows[0][0]].count > 1):
        return None
    return FileLayout(_named(list(types.values()), kind), delimiters)


def _delimiters(text: str) -> Delimiters | None:
    text = text.lstrip()
    if found := re.match(r"ISA([^\w\s])(?:(?:(?!\1).)*\1){15}.([^\w\s])", text):
        separator, terminator = found.groups()
        both = re.escape(separator + terminator)
        return Delimiters(separator, f"[^{both}]*", terminator, rf"{re.escape(terminator)}\s*")
    if re.match(r"UNA:\+[.,]\?.'|UNB\+", text):
        return Delimiters("+", r"(?:[^+'?]|\?.)*", "'", r"'\s*", escape="?")
    if not (found := re.match(r'"?[A-Za-z0-9]{1,10}"?([,;|\t*^~])', text)):
        return None
    separator = found[1]
    other = separator.replace("^", r"\^").replace("\t", r"\t")
    if "\n" not in text and "\r" in text:
        return Delimiters(separator, rf"[^{other}\r]*", "\r", r"\r+")
    if re.match(r"01,.*/ *(?:\r?\n| \d\d,)", text):
        # A record of a BAI2 file ends with a slash or with its line, and another may follow the slash.
        more = r"| +(?=\d\d,)" * bool(re.search(r"/ +\d\d,", text))
        end = r"(?:/ *)?\r?\n" + more.replace("|", "|/")
        return Delimiters(separator, rf"(?:[^{other}/\r\n]|/(?! *${more}))*", "/\n", end)
    return Delimiters(separator, f"[^{other}]*", quote='"' * bool(re.search(f'(?m)(?:^|[{other}])"', text)))


def _records(sample: Sample, end: str = r"\r?\n", encoding: str | None = None) -> Iterator[str]:
    """Yield the text of each record. Empty lines and EDIFACT's list of its delimiters are none."""
    rest = ""
    with sample.path.open(encoding=encoding or sample.encoding.name, errors="replace", newline="") as file:
        while block := file.read(_BLOCK):
            *records, rest = re.split(end, rest + block.removeprefix("\ufeff"))
            if len(rest) > MAX_RECORD_LENGTH:
                raise NoFormat(f"{TOO_LONG}.")
            yield from (each.lstrip("\r\n") for each in records if each.strip() and each[:5] != "UNA:+")
    if rest.strip():
        yield re.split(end, rest.lstrip("\r\n") + "\n")[0].removesuffix("\n")


def _lines(sample: Sample) -> Iterator[str]:
    """In any encoding but UTF-8, a grammar's lengths count bytes."""
    return _records(sample, encoding=UTF8 if sample.encoding.name == UTF8 else "latin-1")


def fixed_width(sample: Sample) -> FileLayout | None:
    """Return the layout of a file whose lines have their type in one place, from a header to a trailer."""
    text = sample.text()
    lines = [line for line in text.splitlines()[:_FIRST_RECORDS] if line.strip()]
    has_separator = any(10 * sum(each in line for line in lines) > 9 * len(lines) for each in ",;|")
    if len(lines) < 3 or has_separator or "\t" in text or "\n" not in text:
        return None
    for place in _TAG_PLACES:
        first, second = lines[0][place], lines[1][place]
        if _opens(first) and first != second and (found := _tagged_lines(sample, place)):
            return found
    return None


def _tagged_lines(sample: Sample, place: slice) -> FileLayout | None:
    types: dict[str, RecordType] = {}
    filler = RecordType("", "9+$", FILLER)
    last = None
    for line in _lines(sample):
        if last and not line.strip("9"):
            kind = filler
        elif (tag := line[place] + _segment(line, place)) in types:
            kind = last = types[tag]
        elif len(types) < _MOST_FIXED_TYPES and _is_tag(tag):
            start = f".{{{place.start}}}{'.{5}'.join(tag)}" if place == _CNAB else tag
            kind = last = types[tag] = RecordType(tag, start)
        else:
            return None
        kind.count, kind.last = kind.count + 1, line
        kind.ruler.add(line)
    first = next(iter(types.values()))
    if not last or first.count != last.count or len(types) < 3:
        return None
    is_one_length = len({length for each in types.values() for length in each.ruler.lengths}) == 1
    has_details = 2 * max(each.count for each in types.values()) >= sum(each.count for each in types.values())
    if first.count > 1 and not (is_one_length and _closes(last.tag)):
        return None
    if not (_closes(last.tag) or (is_one_length and has_details and last.tag == max(types))):
        return None
    if all(each.last[place.stop : place.stop + 1] == " " for each in types.values()) and first.tag.isdigit():
        return None
    if filler.count and not last.tag.strip("9"):
        last.start += "(?!9*$)"
    return FileLayout([*_named(list(types.values()), last), *[filler] * bool(filler.count)], tag_place=place)


def _segment(line: str, place: slice) -> str:
    """Return the letter that tells the layouts of CNAB's detail records apart."""
    return line[13] if place == _CNAB and re.match(r"\d{7}3\d{5}[A-Z]", line) else ""


def aligned(sample: Sample) -> FileLayout | None:
    """Return the layout of a file whose lines are all alike, with gaps between the columns."""
    lines = list(islice(_lines(sample), _FIRST_RECORDS))
    if len(lines) < 3 or any("\t" in line for line in lines):
        return None
    is_rule: Callable[[str], object] = re.compile("[-= ]+").fullmatch
    row = RecordType("", ".", DETAIL)
    for line in _lines(sample):
        if not is_rule(line):
            row.count += 1
            row.ruler.add(line)
    cuts = row.ruler.cuts(is_aligned=True)
    first, *below = ([line[a:b].strip() for a, b in cuts] for line in lines if not is_rule(line))
    if len(cuts) < 2 or len(below) < 2 or 2 * layout.filled_cells(first) <= len(cuts):
        return None
    has_names = bool(is_rule(lines[1])) or (
        bool(layout.names_above_values(first, below)) and not layout.looks_like_data(first, below)
    )
    types = [row]
    if has_names:
        row.field_names, row.count = first, row.count - 1
        types.insert(0, RecordType("", ".", HEADER, 1))
    if rules := sum(1 for line in _lines(sample) if is_rule(line)):
        if is_rule(lines[0]):
            return None
        row.start = "(?![-= ]+$)."
        types.append(RecordType("", "[-= ]+$", "Rule", rules))

    def rows() -> Iterator[Row]:
        numbered = enumerate(chain.from_iterable(sample.lines()), 1)
        texts = ((n, line.rstrip()) for n, line in numbered if line.strip() and not is_rule(line.rstrip()))
        return islice((Row([line[a:b] for a, b in cuts], n) for n, line in texts), has_names, None)

    # A grammar for lines that are all alike cannot leave a footer out.
    footer, odd, _ = find_odd_rows(rows, row.field_names)
    odd += [OddRow(each, "looks like totals or a note") for each in footer]
    advice = "To leave them out, infer from a copy without them, and add a record for them to the grammar."
    Findings([], odd, {}).remark(sample.keeps_odd_rows, advice)
    return FileLayout(types)


def _named(types: list[RecordType], last: RecordType) -> list[RecordType]:
    """Name the types. Only a first or last type that comes once is the header or the trailer."""
    if types[0].count == 1 and (_opens(types[0].tag) or len(types) < 4):
        types[0].name = HEADER
    if (
        last.count == 1
        and len(types) > 2
        and (_closes(last.tag) or last.tag in GROUP_TRAILERS or len(types) == 3)
    ):
        last.name = TRAILER
    others = [each for each in types if not each.name]
    for each in others:
        is_word = each.tag[0].isalpha() and len(each.tag) > 1
        each.name = DETAIL if len(others) == 1 else each.tag.upper() if is_word else f"Record{each.tag}"
    return types
