"""This module reads the first record of an XML file. A mistake is a ValueError."""

import io
from collections import defaultdict
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError
from xml.parsers.expat import ErrorString

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from dcnios.sidecar.types.exact_json import MAX_NESTING
from dcnios.workflow.values.source import ValueRecord, with_sole_branch_lifted

FURTHEST_MB = 2


def xml_record(path: Path, wanted: str | None) -> ValueRecord:
    """Return the first element of that name, or else the root."""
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
    fields = _attributes(found) | with_sole_branch_lifted(_children(found))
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
