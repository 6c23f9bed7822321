"""These expressions carry a Kafka message's key and headers through NiFi, whose attributes hold only text.

The source reads a key as hexadecimal, and a header's value as Latin-1, which has a character for each byte.
Each constant here is the inside of an expression, unless it names an attribute.
"""

import re
from collections.abc import Iterable

from dcnios.sidecar.host.messages import HANDED_OVER, RESULTS

BYTES = "ISO-8859-1"

# These have capitals, since the metadata of an S3 object becomes attributes in lower case.
_BINARY_KEY, _NAMES, _INPUT = (f"dcnios.kafka{name}" for name in ("BinaryKey", "Headers", "Input"))
_COUNT, _SIZE = "dcnios.kafkaHeaderCount", "dcnios.kafkaHeaderBytes"
_NO_KEY = "none"
_OUR_PREFIXES = "dcnios|kafka|fragment|segment|merge|execution|nf|file|http|s3|sqs|RouteOnAttribute"
_OUR_NAMES = ("uuid", "filename", "path", "mime.type", "alternate.identifier", "JSONAttributes")
# Expression language takes these for attributes of every message.
_BUILT_IN = ("flowFileId", "fileSize", "entryDate", "lineageStartDate", "lastQueueDate", "queueDateIndex")

IS_BINARY_KEY = f"kafka.key:startsWith('0x'):and(${{kafka.key:equals(${{{_BINARY_KEY}}})}})"


def header_pattern(reserved: Iterable[str] = ()) -> str:
    """Return a regular expression for the attributes that can be headers.

    NiFi gives a header's attribute the header's own name. So this leaves out the names that the flow relies
    on, which a sender could otherwise set, and those that JSON would escape.
    """
    names = "|".join(map(_literally, (*_OUR_NAMES, *_BUILT_IN, *RESULTS, *HANDED_OVER, *reserved)))
    return rf"(?!(?:{_OUR_PREFIXES})[.]|(?:{names})\z)[^\x00-\x1f\x22\x5c]+"


def _literally(name: str) -> str:
    return re.sub(r"\W", lambda found: rf"\x{{{ord(found[0]):x}}}" if found[0] != "." else "[.]", name)


def source_attributes(with_headers: bool) -> dict[str, str]:
    """Return what the source notes about a message that NiFi has just read."""
    escaped = "kafka.key:replaceNull(''):toLower():replaceAll('..', '%$0')"
    # Decoding puts U+FFFD in place of what is not UTF-8. A key may also hold that character itself.
    is_invalid = f"{escaped}:replace('%ef%bf%bd', '.'):urlDecode():urlEncode():contains('%EF%BF%BD')"
    # NiFi takes text of only spaces and control characters for empty, so macros would confuse such keys.
    is_binary = f"kafka.key:replaceNull(''):matches('(?:[01].|20)++'):or(${{{is_invalid}}})"
    in_hex = "kafka.key:replaceNull(''):toLower():prepend('0x')"
    if_binary = f"{is_binary}:ifElse(${{{in_hex}}}, '')"
    attributes = {
        "kafka.key": f"${{{is_binary}:ifElse(${{{in_hex}}}, ${{{escaped}:urlDecode()}})}}",
        _BINARY_KEY: f"${{kafka.key:isNull():ifElse('{_NO_KEY}', ${{{if_binary}}})}}",
    }
    if with_headers:
        pair = _quoted(r'.?"([^"]*)":"(?:[^"\\]++|\\.)*+"')
        alternative = _quoted(r"|\\Q$1\\E")
        pairs = "JSONAttributes:substring(1, ${JSONAttributes:length():minus(1)})"
        escape = _quoted(r"\\(?:u....|.)")
        attributes |= {
            _NAMES: f"${{{pairs}:replaceAll({pair}, {alternative})}}",
            # JSON's punctuation stands in for Kafka's length fields.
            _SIZE: f"${{{pairs}:replaceAll({escape}, '.'):length()}}",
            _INPUT: "${uuid}",
        }
    return attributes


def source_leftovers() -> str:
    """Return a regular expression for the attributes that `source_attributes` leaves in excess."""
    return f"${{{_BINARY_KEY}:equals('{_NO_KEY}'):ifElse('JSONAttributes|kafka[.]key', 'JSONAttributes')}}"


def key_bytes() -> str:
    """Return the key that a message came with, as one character for each byte."""
    of_binary = "kafka.key:replaceNull(''):replace('0x', ''):replaceAll('..', '%$0')"
    of_text = "kafka.key:replaceNull(''):urlEncode():replace('+', '%20')"
    escaped = f"{IS_BINARY_KEY}:ifElse(${{{of_binary}}}, ${{{of_text}}})"
    return f"{escaped}:replaceAll('%(..)', '&#x$1;'):unescapeXml()"


# Merge gives its result a new input id. That message is a new one, and has no headers.
_HAS_OWN_HEADERS = f"{_INPUT}:notNull():and(${{{_INPUT}:equals(${{dcnios.input}})}})"
LACKS_HEADERS = f"{_HAS_OWN_HEADERS}:and(${{kafka.header.count:replaceNull('0'):gt(${{{_COUNT}}})}})"
HEADER_BYTES = f"{_SIZE}:replaceNull('0')"


def foreign_attributes(pattern: str) -> str:
    """Return a regular expression for the attributes that would be sent as headers, but are none."""
    names = f"{_HAS_OWN_HEADERS}:ifElse(${{{_NAMES}}}, '')"
    rest = _quoted(rf")\z){pattern}")
    return f"{names}:prepend('(?!(?:'):append({rest})"


def header_count(pattern: str) -> dict[str, str]:
    """Return the attribute that LACKS_HEADERS reads."""
    return {_COUNT: f"${{allMatchingAttributes({_quoted(pattern)}):count()}}"}


def _quoted(text: str) -> str:
    return "'" + text.replace("\\", "\\\\") + "'"
