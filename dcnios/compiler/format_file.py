"""This module defines the built-in formats, and reads YAML format files.

Every `format` command imports it, so YAML and ASN.1 are imported only where they are used.
"""

import os
from pathlib import Path

from dcnios.compiler.dictionary import Declaration, Member, RecordType, Simple
from dcnios.compiler.format import CodecFormat, Format, read_text
from dcnios.config.keys import KeyReader
from dcnios.config.nodes import Items, Node, Pairs
from dcnios.errors import Position, invalid_file
from dcnios.sidecar.codecs import csv, json, lines


def csv_format(separator: str | None, position: Position) -> Format:
    row = Declaration((csv.MESSAGE, csv.BRANCH), RecordType((), others=Simple.STRING), position)
    return CodecFormat(csv.CsvCodec(separator), f"csv{separator or ''}", (row,))


_OBJECT = Declaration((json.MESSAGE, json.BRANCH), RecordType((), others=Simple.ANY), Position("json"))
_TEXT = RecordType((Member(lines.FIELD, Simple.STRING),))
_LINE = Declaration((lines.MESSAGE, lines.BRANCH), _TEXT, Position("lines"))

BUILT_IN: dict[str, Format] = {
    "json": CodecFormat(json.JsonCodec(), "json", (_OBJECT,)),
    "csv": csv_format(None, Position("csv")),
    "lines": CodecFormat(lines.LinesCodec(), "lines", (_LINE,)),
}


def yaml_format(text: str, file: str, folder: Path) -> Format:
    from dcnios.compiler.data_dictionary import data_dictionary_format
    from dcnios.config.yaml import parse_document

    document = parse_document(text.encode(), file)
    given = {key.text for key, _ in document.pairs} if isinstance(document, Pairs) else set()
    if "csv" in given:
        return _csv(document)
    if "asn1" in given:
        return _asn1(document, folder)
    if given & {"types", "namespace"}:
        return data_dictionary_format(document)
    raise invalid_file(document.position, "A YAML format file has the key 'types', 'asn1' or 'csv'.")


def _csv(document: Node) -> Format:
    keys = KeyReader()
    top = keys.section(document, "", ("csv",))
    options = keys.section(top["csv"], "csv", ("separator",)) if top else {}
    keys.stop_if_wrong()
    separator = keys.text(options["separator"], "separator")
    if len(separator) > 1 or separator in ('"', "\r", "\n", "\0"):
        message = 'Expected one character, not a quote or a line ending. A tab is "\\t", in double quotes.'
        keys.report(options["separator"], "separator", message)
    keys.stop_if_wrong()
    return csv_format(separator, document.position)


def _asn1(document: Node, folder: Path) -> Format:
    from dcnios.compiler.asn1.format import MessageType, asn1_format
    from dcnios.compiler.data_dictionary import message_paths

    keys = KeyReader()
    top = keys.section(document, "", ("asn1",), ("messages",))
    if "asn1" not in top:
        keys.stop_if_wrong()
    nodes = top["asn1"].items if isinstance(top["asn1"], Items) and top["asn1"].items else (top["asn1"],)
    names = [keys.text(node, "asn1") for node in nodes]
    entries = message_paths(keys, top["messages"]) if "messages" in top else []
    wanted = [MessageType(path, keys.text(node, name.text), name.position) for path, name, node in entries]
    keys.stop_if_wrong()
    shown = {name: os.path.normpath(Path(document.position.file).parent / name) for name in names}
    return asn1_format({file: read_text(folder / name, file) for name, file in shown.items()}, wanted)
