"""A tree for the terminal. A box that several arrows lead to is drawn in full once."""

from collections import defaultdict
from collections.abc import Iterator

import click

from dcnios.drawing.picture import Arrow, Picture


def as_text(picture: Picture) -> str:
    return "\n".join([click.style(picture.title, bold=True), *_lines(picture)])


def _lines(picture: Picture) -> Iterator[str]:
    details = {box.name: f" ({'; '.join(box.details)})" if box.details else "" for box in picture.boxes}
    leaving: dict[str, list[Arrow]] = defaultdict(list)
    for arrow in picture.arrows:
        leaving[arrow.source].append(arrow)
    targets = {arrow.target for arrow in picture.arrows}
    drawn = set()

    def branches(name: str, indent: str) -> list[tuple[Arrow, str, bool]]:
        drawn.add(name)
        return [(arrow, indent, arrow is leaving[name][-1]) for arrow in reversed(leaving[name])]

    for root in (name for name in details if name not in targets):
        yield from ("", click.style(root, bold=True) + details[root])
        waiting = branches(root, "")
        while waiting:
            arrow, indent, is_last = waiting.pop()
            shaft = "╌╌✗" if arrow.on_error else "──▶"
            pointer = f"{shaft} {arrow.label}:" if arrow.label else shaft
            start = (
                f"{indent}{'└' if is_last else '├'}{click.style(pointer, 'red' if arrow.on_error else None)}"
            )
            if arrow.target in drawn:
                yield f"{start} {arrow.target} ↑"
            else:
                yield f"{start} {click.style(arrow.target, bold=True)}{details[arrow.target]}"
                waiting += branches(arrow.target, indent + ("     " if is_last else "│    "))
