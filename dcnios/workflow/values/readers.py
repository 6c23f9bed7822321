"""The first record of an XML file. A mistake is a ValueError."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from threading import Thread
from typing import Any
from xml.etree.ElementTree import Element, ParseError
from xml.parsers.expat import ErrorString

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from dcnios.compiler.format import Format
from dcnios.errors import suggestion
from dcnios.sidecar.codecs import csv, json
from dcnios.sidecar.codecs.base import Read
from dcnios.sidecar.codecs.text import MAX_RECORD_LENGTH, text_stream
from dcnios.sidecar.connectors.sql.database import new_session
from dcnios.sidecar.host.messages import Park, Retry
from dcnios.sidecar.types.exact_json import MAX_NESTING
from dcnios.workflow.fields import Values
from dcnios.workflow.values.source import HEADER_ADVICE, ValueRecord, hoisted

_QUOTED_INPUT = re.compile(r",? found (?!the byte|the end|NaN$|-?Infinity$).*")


def csv_record(path: Path, separator: str | None, header_row: int | None) -> ValueRecord:
    try:
        with path.open("rb") as file:
            stream = text_stream(file.read)
            source = iter(lambda: stream.readline(MAX_RECORD_LENGTH + 1), "")
            above = sum(1 for _ in islice(source, (header_row or 1) - 1))
            header = ""
            for header in source:
                if header.strip(" \r\n,;\t|"):
                    break
                above += 1
            # Empty lines stand in for those above the header, so that a message names the right line.
            start = "\n" * above + header + stream.read(2 * MAX_RECORD_LENGTH)
            codec = csv.CsvCodec(separator or _separator_in(header))
            first = next(codec.read(io.BytesIO(start.encode(errors="surrogateescape")).read), None)
    except Park as error:
        message = str(error).partition("\n")[0].replace("in a format file", "with 'separator'")
        advice = f" {HEADER_ADVICE}" if "must name the columns" in message else ""
        raise ValueError(message.replace("The first row must", "A row must") + advice) from None
    cells = first[0][1][csv.BRANCH].items() if first else ()
    return ValueRecord({name: cell.strip() for name, cell in cells} or None, f" {HEADER_ADVICE}")


def json_record(path: Path) -> ValueRecord:
    with _opened(path) as read:
        first = next(json.JsonCodec().read(read), None)
    return ValueRecord(first[0][1][json.BRANCH] if first else None)


def format_record(path: Path, format: Format, wanted: str | None) -> ValueRecord:
    if wanted and wanted not in (types := format.message_types()):
        raise ValueError(f"Its format has no message type '{wanted}'.{suggestion(wanted, types)}")
    with _opened(path) as read:
        for message, branches in chain.from_iterable(format.codec("read").read(read)):
            if wanted in (None, message):
                return ValueRecord(hoisted({message: branches}))
    return ValueRecord(None)


def _separator_in(header: str) -> str:
    found = set(csv.USUAL_SEPARATORS) & set(re.sub('"[^"]*"', "", header))
    if len(found) > 1:
        choices = " and ".join(map(repr, sorted(found)))
        raise ValueError(f"Its header holds {choices}. Say which is the 'separator'. {HEADER_ADVICE}")
    return found.pop() if found else ","


@contextmanager
def _opened(path: Path) -> Iterator[Read]:
    try:
        with path.open("rb") as file:
            yield file.read
    except Park as error:
        raise ValueError(_QUOTED_INPUT.sub(".", str(error).partition("\n")[0])) from None


_INSTALL = "Install them beside dcnios-cli. pip install 'dcnios[sql]' covers PostgreSQL and MySQL."


def query_record(settings: Values) -> ValueRecord:
    answer: Future[list[dict[str, Any]]] = Future()

    def ask() -> None:
        try:
            answer.set_result(_rows(settings))
        except Exception as error:
            answer.set_exception(error)

    # A driver may hang for ever, and is then left behind.
    Thread(target=ask, daemon=True).start()
    try:
        rows = answer.result(settings["timeout"] + 1)
    except TimeoutError:
        raise ValueError(f"The database did not answer within {settings['timeout']} seconds.") from None
    except (Park, Retry) as error:
        if str(error).startswith("NiFi's Python"):
            raise ValueError(f"This database needs SQLAlchemy 2 and a driver. {_INSTALL}") from None
        raise ValueError(str(error).partition("\nLINE ")[0]) from None
    return ValueRecord(rows[0] if rows else None, "")


def _rows(settings: Values) -> list[dict[str, Any]]:
    password, parameters = settings["password"], settings["parameters"] or {}
    session = new_session(settings["url"].value, password and password.value, False, settings["timeout"])
    try:
        with closing(session):
            session.connect()
            session.begin()
            session.limit_rows()
            return session.find(settings["query"].sql, dict.fromkeys(parameters, "String"), [parameters])[0]
    except Exception as error:
        raise session.verdict(error) from None


FURTHEST_MB = 2


def xml_record(path: Path, wanted: str | None) -> ValueRecord:
    """The first element of that name, or else the root."""
    with path.open("rb") as file:
        content = file.read(FURTHEST_MB << 20)
        is_cut = bool(file.read(1))
    try:
        found = _first(content, wanted)
    except DefusedXmlException:
        raise ValueError(
            "It declares an entity, which could stand for any file or amount. Remove it."
        ) from None
    except LookupError:
        raise ValueError("Its first line names an unknown encoding. Save it as UTF-8.") from None
    except ParseError as error:
        line, column = error.position
        if is_cut and line > content.count(b"\n") - 1:
            limit = f"The record must end within the first {FURTHEST_MB} MB of an XML file."
            raise ValueError(limit if wanted else f"{limit} Name its element with 'record'.") from None
        raise ValueError(
            f"line {line}, column {column + 1}: this is not XML: {ErrorString(error.code)}."
        ) from None
    if found is None:
        return ValueRecord(None)
    fields = _attributes(found) | hoisted(_children(found))
    return ValueRecord(fields or {_local(found.tag): _text(found)})


def _first(content: bytes, wanted: str | None) -> Element | None:
    found, depth = None, 0
    for event, element in iterparse(io.BytesIO(content), ("start", "end")):
        depth += 1 if event == "start" else -1
        if depth > MAX_NESTING:
            raise ValueError(f"Its elements may nest up to {MAX_NESTING} levels deep.")
        if event == "end" and element is found:
            break
        if found is None and (not wanted or _local(element.tag).lower() == wanted.rpartition(":")[2].lower()):
            found = element
    return found


def _value(element: Element) -> Any:
    fields = _attributes(element) | _children(element)
    if len(element):
        return fields
    return {**fields, "": _text(element)} if fields else _text(element)


def _children(element: Element) -> dict[str, Any]:
    children = defaultdict(list)
    for child in element:
        children[_local(child.tag)].append(_value(child))
    return dict(children)


def _attributes(element: Element) -> dict[str, Any]:
    return {_local(name): value for name, value in element.attrib.items()}


def _text(element: Element) -> str:
    return (element.text or "").strip(" \t\r\n")


def _local(name: str) -> str:
    return name.rpartition("}")[2]
