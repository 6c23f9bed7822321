"""A YAML format file: a data dictionary, or the options of another sort of format."""

import os
from pathlib import Path

from dcnios.errors import InvalidFile, Problem
from dcnios.formats.files import read_text
from dcnios.formats.format import Format
from dcnios.formats.others.asn1.format import Wanted, asn1_format
from dcnios.formats.others.built_in import csv_format
from dcnios.formats.others.data_dictionary import data_dictionary_format
from dcnios.formats.others.keys import Keys
from dcnios.nodes import Items, Node, Pairs, parse_document


def yaml_format(text: str, file: str, folder: Path) -> Format:
    document = parse_document(text.encode(), file)
    given = {key.text for key, _ in document.pairs} if isinstance(document, Pairs) else set()
    if "csv" in given:
        return _csv(document)
    if "asn1" in given:
        return _asn1(document, folder)
    if given & {"types", "namespace"}:
        return data_dictionary_format(document)
    message = "A YAML format file has the key 'types', 'asn1' or 'csv'."
    raise InvalidFile([Problem(document.position, "", message)])


def _csv(document: Node) -> Format:
    keys = Keys()
    options = keys.section(keys.section(document, "", ("csv",))["csv"], "csv", ("separator",))
    keys.stop_if_wrong()
    separator = keys.text(options["separator"], "separator")
    if len(separator) > 1 or separator in ('"', "\r", "\n", "\0"):
        message = 'Expected one character, not a quote or a line ending. A tab is "\\t", in double quotes.'
        keys.report(options["separator"], "separator", message)
    keys.stop_if_wrong()
    return csv_format(separator, document.position)


def _asn1(document: Node, folder: Path) -> Format:
    keys = Keys()
    top = keys.section(document, "", ("asn1",), ("messages",))
    nodes = top["asn1"].items if isinstance(top["asn1"], Items) and top["asn1"].items else (top["asn1"],)
    names = [keys.text(node, "asn1") for node in nodes]
    entries = keys.message_paths(top["messages"]) if "messages" in top else []
    wanted = [Wanted(path, keys.text(node, name.text), name.position) for path, name, node in entries]
    keys.stop_if_wrong()
    shown = {name: os.path.normpath(Path(document.position.file).parent / name) for name in names}
    return asn1_format({file: read_text(folder / name, file) for name, file in shown.items()}, wanted)
