"""Records as tables for a person: one for each run of records of the same type."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby, islice

import click

from dcnios.cli.common import table
from dcnios.errors import count
from dcnios.sidecar.records.errors import visible

MOST_SHOWN = 200


class _Number(str):
    """Keeps its digits."""


def record_tables(lines: Iterable[bytes]) -> str:
    remaining = iter(lines)
    records = [_titled(line) for line in islice(remaining, MOST_SHOWN)]
    blocks = [
        click.style(visible(title), fg="cyan") + "\n" + _table([fields for _, fields in run])
        for title, run in groupby(records, key=lambda record: record[0])
    ]
    hidden = sum(1 for _ in remaining)
    total = count(len(records) + hidden, "record")
    return "\n\n".join([*blocks, f"{total}; the first {MOST_SHOWN} are shown." if hidden else f"{total}."])


def _titled(line: bytes) -> tuple[str, dict[str, object]]:
    ((title, content),) = json.loads(line, parse_int=_Number, parse_float=_Number).items()
    if isinstance(content, dict) and len(content) == 1:
        ((branch, inner),) = content.items()
        if isinstance(inner, dict):
            title, content = f"{title}.{branch}", inner
    return title, dict(_flattened("", content))


def _flattened(path: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict) and value:
        for name, member in value.items():
            yield from _flattened(f"{path}.{name}" if path else name, member)
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield from _flattened(f"{path}[{index}]", item)
    elif isinstance(value, str) or value is None:
        yield path, value
    else:
        yield path, json.dumps(value)


def _table(rows: list[dict[str, object]]) -> str:
    names = list(dict.fromkeys(name for row in rows for name in row))
    columns = []
    for name in names:
        values = [row.get(name) for row in rows]
        cells = [visible(name), *("" if value is None else visible(str(value)) for value in values)]
        if all(value is None or isinstance(value, _Number) for value in values):
            width = max(map(len, cells))
            cells = [cell.rjust(width) for cell in cells]
        columns.append(cells)
    header, *body = zip(*columns, strict=True)
    return table(header, body)
