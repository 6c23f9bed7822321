"""These functions write pieces of Markdown, and move its links."""

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence

# Code is matched too, so that a link inside it stays as it is.
_CODE_OR_LINK = re.compile(
    r"(?s:(?P<fence>```+).*?(?P=fence))|`[^`\n]*`|"
    r'(?:(?<=\]\()|(?<=<img src="))(?P<target>(?![a-z]+:|#)[^)"\s]+)'
)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])


def code(*names: str) -> str:
    return ", ".join(f"`{name}`" for name in names)


def anchor(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def with_links(text: str, change: Callable[[str], str]) -> str:
    """Pass the target of each relative link through `change`."""
    return _CODE_OR_LINK.sub(lambda found: change(found[0]) if found["target"] else found[0], text)


def moved_to(page: str, text: str) -> str:
    """Make links that are relative to docs/ work from this page."""
    return with_links(text, lambda target: posixpath.relpath(target, posixpath.dirname(page)))
