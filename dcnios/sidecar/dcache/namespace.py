"""dCache's files and folders."""

from __future__ import annotations

from typing import Any, NamedTuple
from urllib.parse import quote

from dcnios.sidecar.dcache.rest import Rest

_LISTING_SECONDS = 240


class Entry(NamedTuple):
    """Entries sort by age. A name is a path under the source's folder."""

    created: int
    name: str
    id: str
    is_folder: bool
    is_complete_file: bool


class Namespace:
    """Both questions raise FileNotFoundError or PermissionError."""

    def __init__(self, rest: Rest, folder: str) -> None:
        self._rest = rest
        self._folder = folder

    def path(self, name: str) -> str:
        return f"{self._folder.rstrip('/')}/{name}" if name else self._folder

    def name(self, path: str) -> str:
        return path.removeprefix(self._folder).strip("/")

    def look_at(self, name: str) -> Entry:
        return _entry(name, self._ask(name, ""))

    def children(self, name: str) -> list[Entry]:
        # In one answer: pages have no promised order, and a deletion between two would hide a file.
        listing = self._ask(name, "?children=true", seconds=_LISTING_SECONDS)
        return [_entry(join(name, child["fileName"]), child) for child in listing.get("children") or ()]

    def _ask(self, name: str, query: str, **patience: int) -> Any:
        target = f"/namespace{quote(self.path(name))}{query}"
        answer = self._rest.ask("GET", target, None, (403, 404), **patience)
        if answer.status != 200:
            raise FileNotFoundError if answer.status == 404 else PermissionError
        return answer.content


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def _entry(name: str, attributes: dict[str, Any]) -> Entry:
    sort = attributes["fileType"]
    # A file has no size until its upload has succeeded.
    is_complete = sort == "REGULAR" and attributes.get("size") is not None
    return Entry(attributes["creationTime"], name, attributes["pnfsId"], sort == "DIR", is_complete)
