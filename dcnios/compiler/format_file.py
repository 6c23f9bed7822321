"""Reads a YAML format file: a data dictionary, ASN.1 modules, or the options of a named format.

Every `format` command imports this module, so YAML and ASN.1 are imported only where they are used.
"""

import dataclasses
import os
from pathlib import Path

from dcnios.compiler.format import Format, read_text
from dcnios.compiler.named_formats import NAMED_FORMATS, codec_class, format_of
from dcnios.config.entry_points import PluginError
from dcnios.config.keys import KeyReader
from dcnios.config.nodes import Items, Node, Pairs
from dcnios.errors import invalid_file
from dcnios.sidecar.codecs.csv import CsvCodec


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
    if name := next((key for key in sorted(given) if key in NAMED_FORMATS), None):
        return _with_options(name, document)
    message = "A YAML format file has the key 'types', 'asn1' or 'csv', or the name of a plug-in's format."
    raise invalid_file(document.position, message)


def _with_options(name: str, document: Node) -> Format:
    """Return a named format with options. Each is a field of its codec, and has the type of its default."""
    try:
        codec = codec_class(name)
    except PluginError as error:
        raise invalid_file(document.position, str(error), name) from None
    assert codec
    defaults = dataclasses.asdict(codec())  # type: ignore[call-overload]
    keys = KeyReader()
    section = keys.section(document, "", (name,)).get(name)
    nodes = keys.section(section, name, (), tuple(defaults)) if section else {}
    options = {key: _option(keys, node, key, defaults[key]) for key, node in sorted(nodes.items())}
    keys.stop_if_wrong()
    try:
        return format_of(codec(**options), f"{name}{options or ''}", document.position)
    except ValueError as error:
        raise invalid_file(document.position, str(error), name) from None


def _option(keys: KeyReader, node: Node, key: str, default: object) -> object:
    text = keys.text(node, key)
    if isinstance(default, bool):
        if text and text.lower() not in ("true", "false"):
            keys.report(node, key, f"Expected true or false, not '{text}'.")
        return text.lower() == "true"
    if text and isinstance(default, int):
        try:
            return int(text)
        except ValueError:
            keys.report(node, key, f"Expected a whole number, not '{text}'.")
    return text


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
    return format_of(CsvCodec(separator), f"csv{separator}", document.position)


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
