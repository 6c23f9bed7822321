"""Makes a body fit for an OSCAR job, or says why it cannot be.

OSCAR puts the body into a variable, in which Kubernetes replaces `$(NAME)` and `$$`. It then runs
`echo $EVENT` in the service's own shell, which splits it into words, expands those that look like patterns
of file names, and may read backslashes.
"""

from __future__ import annotations

import json
import re

from dcnios.sidecar.host.messages import Message, Outputs, Park, Settings

LARGEST_JOB = 131_065
"""Linux starts no program whose variable EVENT is longer."""

_STRING_OR_ARRAY = re.compile(r'"(?:[^"\\]|\\.)*"|(?<!:)\[(?!\s)')
_UNSAFE_IN_A_STRING = re.compile(r"\\.|[*?\[$]|(?<= ) ")
_CHANGED = re.compile(r"[*?\[\\\t\n]|\$[$(]|  |\A | \Z|\A-[neE]+(?: |\Z)")
_BASE64 = re.compile(r"[A-Za-z0-9+/=\r\n]*")
_CANNOT_START = "OSCAR would accept this job and fail to start it"
_NAMES = {"\n": "a line break", "\t": "a tab", "  ": "two spaces in a row", " ": "a space at one end"}


def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
    _check_size(message.size, "")
    body = escaped(message.read(LARGEST_JOB))
    _check_size(len(body), " once it is escaped")
    with outputs.open({}) as write:
        write(body)


def escaped(body: bytes) -> bytes:
    """Return the body, or the same JSON in a form that OSCAR passes on. A second call changes nothing."""
    if b"\0" in body:
        raise Park(f"{_CANNOT_START}: its body has a NUL byte. Add Encode.")
    try:
        text = body.decode()
    except UnicodeDecodeError:
        raise Park("OSCAR would change this body, since it is not UTF-8. Add Encode.") from None
    if _is_json(text):
        return _STRING_OR_ARRAY.sub(_escaped_token, text).encode()
    # `echo` ends its output with a line break, and whoever decodes base64 ignores white space.
    found = _CHANGED.search(text.removesuffix("\n"))
    if found and not _BASE64.fullmatch(text):
        what = _NAMES.get(found[0], f"'{found[0].strip()}'")
        raise Park(
            f"OSCAR's shell would change this body, which has {what} and is not one JSON document. "
            "Add Encode, send one record at a time with Split, or use mode: sync."
        )
    return body


def _escaped_token(token: re.Match[str]) -> str:
    # A space keeps a bracket from starting a pattern. After a key, no file's name would match.
    return "[ " if token[0] == "[" else _UNSAFE_IN_A_STRING.sub(_escaped_character, token[0])


def _escaped_character(found: re.Match[str]) -> str:
    if found[0] in ('\\"', "\\u", "\\/"):
        return found[0]
    character = json.loads(f'"{found[0]}"')
    return f"\\u{ord(character):04x}"


def _is_json(text: str) -> bool:
    try:
        json.loads(text, parse_int=str)
    except (ValueError, RecursionError):
        return False
    return True


def _check_size(size: int, when: str) -> None:
    if size > LARGEST_JOB:
        raise Park(
            f"{_CANNOT_START}: its body has {size} bytes{when}, and at most {LARGEST_JOB} fit. "
            "Send less, or use mode: sync."
        )
