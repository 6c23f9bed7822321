"""The HTTPPoll source, which reads the records of a JSON API."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from dcnios.flow.position import Place, PositionedGroup
from dcnios.flow.text import Secret
from dcnios.kinds.shared.http import RequestSettings, text_of
from dcnios.kinds.shared.positions import PollTimes, RecordSource
from dcnios.workflow import setting
from dcnios.workflow.model import Diagnostic
from dcnios.workflow.package.pack import SECRET_IN_QUERY
from dcnios.workflow.setting import Settings

LIMITS = {"poll_seconds": 5, "poll_bytes": 64 << 20}

_SHORTEST_KEY = 16


def _path(text: str) -> str:
    if "" in (path := text.removeprefix("$.")).split("."):
        raise ValueError("Expected keys with dots between them, like links.next.")
    return path


def _records(text: str) -> str:
    from dcnios.sidecar.codecs.json import JsonCodec

    JsonCodec(path=text)  # It raises a ValueError for a bad path.
    return text


class PagingSettings(Settings):
    page = setting.text("The query parameter for a page's number.")
    offset = setting.text("The query parameter for the number of records to skip.")
    next = setting.text("Where the body has the next page's address, like `links.next`.").check(_path)
    token = setting.text("Where the body has the next page's token.").check(_path)
    param = setting.text("The query parameter for that token.")


class CursorSettings(Settings):
    field = setting.text("A field that grows with each new record.").check(_path).required()
    param = setting.text("The query parameter that gets its highest value so far.").required()


class HttpPollSettings(RequestSettings, PollTimes):
    url = RequestSettings.url.changed(doc="The address of the first page.")
    secret_url = RequestSettings.secret_url
    records = (
        setting.text("Where the body has its array, like `data.items`. Default: the whole body.")
        .never_empty()
        .check(_records)
    )
    paging = setting.section(
        "How to find the next page. Leave it out if the API sends a `Link` header.", PagingSettings
    )
    cursor = setting.section(
        "Asks only for new records. Without it, each poll reads all records.", CursorSettings
    )


class HttpPoll(RecordSource[HttpPollSettings]):
    """Reads the records of a JSON API, page by page.

    It logs in and retries as the HTTP destination does. See [pulling](guides/pulling.md#an-api).
    """

    name = "HTTPPoll"
    has_statuses = True
    example = """name: items
url: https://api.example.org/items
headers: {X-Api-Key: "${env:API_KEY}"}
records: data
paging: {page: page}
cursor: {field: id, param: after}"""

    def describe(self, settings: HttpPollSettings) -> str:
        return f"Reads records from {settings.shown_address}."

    def check(self, settings: HttpPollSettings) -> Iterator[Diagnostic]:
        yield from settings.check_times()
        yield from settings.check_request(self.name)
        given: dict[str, list[Any]] = {"url": [settings.url], "secret_url": [settings.secret_url]}
        for key, values in {**given, "headers": list((settings.headers or {}).values())}.items():
            for lookup in (lookup for each in values if each for lookup in text_of(each).lookups):
                yield Diagnostic(key, f"{lookup} needs a message, and a source receives none.")
        if (paging := settings.paging) is not None:
            if sum(map(bool, (paging.page, paging.offset, paging.next, paging.token))) != 1:
                yield Diagnostic("paging", "Give one of 'page', 'offset', 'next' and 'token'.")
            elif bool(paging.token) != bool(paging.param):
                yield Diagnostic("paging", "'token' and 'param' go together.")

    def records_path(self, settings: HttpPollSettings) -> str | None:
        return settings.records

    def show_position(self, values: Mapping[str, Any]) -> str:
        if "start" in values:
            return super().show_position(values)
        parts = [f"at {values['cursor']}"] if values.get("cursor") else []
        parts += [f"{values['pages']} pages read, with more to come"] if "pages" in values else []
        return ", ".join(parts) or "all pages read"

    def build_poll(self, settings: HttpPollSettings, group: PositionedGroup) -> None:
        from dcnios.sidecar.connectors.http import poll_api

        own, secrets = job(settings, group.name, group.surroundings.statuses)
        group.add_positioned_poll("Read pages", poll_api, own, secrets, _place(settings))
        settings.schedule(group)


def job(
    settings: HttpPollSettings, name: str, statuses: Sequence[int] = ()
) -> tuple[dict[str, Any], dict[str, Secret]]:
    """Return the sidecar's settings and secrets."""
    url, is_secret = str(text_of(settings.address)), isinstance(settings.address, Secret)
    headers = {header: str(text_of(value)) for header, value in settings.all_headers.items()}
    request = {"url": url, "headers": headers, "secret_parts": _secret_parts(url) if is_secret else []}
    login, secrets = settings.oauth2.for_sidecar() if settings.oauth2 else (None, {})
    own = {
        "name": name,
        "records": settings.records,
        "paging": _paging(settings.paging),
        "cursor": dict(settings.cursor) if settings.cursor else None,
        "oauth2": login,
        "timeout": settings.timeout,
        "authorities": settings.ca_file and settings.ca_file.pem,
        "statuses": list(statuses),
        "shows_body": not (is_secret or headers or login),
    }
    return {**own, **LIMITS}, {**secrets, "request": Secret(json.dumps(request))}


def _secret_parts(url: str) -> list[str]:
    """Return the values that are named like secrets, and any other part that is long enough to be one."""
    parts = urlsplit(url)
    pairs = [(each, each.partition("=")[2]) for each in parts.query.split("&")]
    named = [value for each, value in pairs if SECRET_IN_QUERY.search(f"?{each}")]
    others = (*parts.path.split("/"), *(value for _, value in pairs))
    return [*named, *(each for each in others if len(each) >= _SHORTEST_KEY)]


def _paging(given: PagingSettings | None) -> object:
    from dcnios.sidecar.connectors.http import paging

    if given is None:
        return None
    if given.page:
        return paging.NumberPaging(given.page)
    if given.offset:
        return paging.OffsetPaging(given.offset)
    if given.token and given.param:
        return paging.TokenPaging(given.param, given.token)
    return paging.LinkPaging(given.next)


def _place(settings: HttpPollSettings) -> Place:
    """A key in the url may be replaced without a new position."""
    address, _, query = str(text_of(settings.address)).partition("?")
    parameters = sorted(each for each in query.split("&") if not SECRET_IN_QUERY.search(f"?{each}"))
    keys = (settings.records, settings.paging, settings.cursor)
    return Place(repr((address, parameters, keys)), asks=bool(settings.cursor))


KIND = HttpPoll()
