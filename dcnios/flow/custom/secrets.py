"""This module judges which values of an exported flow are secret, and which secrets the export left out."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from dcnios.flow.custom.model import Extension

SECRET_NAME = re.compile(
    r"(?i)passw|pwd|secret|token|credential|auth(?!or\b)|cookie|(api|access|private).?key"
)
"""A variable with such a name may hold a secret."""
HOLDS_SECRET = re.compile(
    r"(?i)(passw(or)?d|pass.?phrase|pwd|(?<![a-z])pass|secret|token|authorization|cookie|"
    r"(api|access|secret|account|storage|subscription|consumer).?key)$"
)
"""A property with such a name does hold one."""

_NAME = (
    r"(?:passw(?:or)?d|pass[-_. ]?phrase|pwd|secret|token|"
    r"(?:api|access|secret|account|sharedaccess)[-_.]?key|(?<![a-z])sig)"
)
# In each form, the one group is the secret. A value that starts with $ or # refers to something else.
WRITTEN_SECRET = re.compile(
    rf"""://[^\s/:@]+:([^\s/@$#][^\s/@]*)@
    | {_NAME}\\?["']?\s*[=:]\s*\\?["']([^\s"'\\$#][^\n"'\\]*)\\?["']
    | {_NAME}=([^\s"'&;,$#=\\][^\s"'&;,()\\]*)(?![^\s"'&;,\\])
    | --[\w-]*{_NAME}[ ;]([^\s"';$#-][^\s"';]*)
    | \b(?:Bearer|Basic)\ ((?=\S*[0-9=])[\w.~+/-]{{12,}}=*)
    | (-----BEGIN\ [A-Z ]*PRIVATE\ KEY-----[^-]*(?:-{{1,2}}[^-]+)*-----END\ [A-Z ]*-----)
    | \b(AKIA[0-9A-Z]{{16}}|gh[pousr]_\w{{30,}}|xox[abprs]-[\w-]{{10,}}|eyJ[\w-]{{10,}}\.[\w-]{{10,}}\.[\w-]+)
    | hooks\.slack\.com/services/([\w/]{{20,}})""",
    re.VERBOSE | re.IGNORECASE,
)
LABELLED_SECRET = re.compile(
    rf"""(?ix)(
        (?:{_NAME} | pass[ -]?(?:word|code) | (?:api|access|secret|private)\ key | credential
            | (?<![a-z])(?:pass|pw|pin))s?(?![a-z])
        (?: [^\n:=]{{0,40}}? (?:[:=]|->|\ -\ |\ (?:is|was|are)\b:?) \s* | [ \t]+ (?=["'`]|\S*[0-9]) )
    )(?![\s$\#(]).+"""
)
"""In prose, a secret may have spaces and any form. So the rest of the line after its label counts as one."""

_NO_SECRET = re.compile(r"(?is)true|false|\$[.\[].*|.*[$#]\{.*|")
_HIDE_DYNAMIC_PROPERTIES = ("InvokeHTTP", "ExecuteStreamCommand", "ExecuteScript", "PutEmail")
_PASSWORD = {"password", "passwd", "secret"}
_ACCOUNT = {"user", "username", "filename"}
_SELDOM_SET = {"proxy", "kerberos"}
_FILLERS = {"name", "basic", "authentication", "auth", "database", "db", "request"}


def is_written_secret(name: str, value: str) -> bool:
    """Return whether a value with such a name is a secret, and no switch, JSON path or expression."""
    return bool(HOLDS_SECRET.search(name)) and not _NO_SECRET.fullmatch(value)


def can_hide(extension: Extension, name: str) -> bool:
    """Return whether NiFi lets us make this property sensitive, though it is not."""
    # Older exports do not say which properties are dynamic; those that can hold a secret have no space.
    is_dynamic = extension.descriptors.get(name, {}).get("dynamic", " " not in name)
    return bool(is_dynamic and extension.short_type in _HIDE_DYNAMIC_PROPERTIES)


def left_out(values: Mapping[str, str], descriptors: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    """Name the sensitive properties into which someone has typed a value.

    An export shows them as it shows those that were never set. So one counts if NiFi requires it, if the
    user added it, or if it is the password of a user or a key store that is set.
    """
    accounts = [words - _ACCOUNT for name in values if values[name] and (words := _words(name)) & _ACCOUNT]
    accounts += [{"client"} for name in values if values[name] and _words(name) == {"client", "id"}]
    has_key = any(values[name] and {"private", "key"} <= _words(name) for name in values)
    for name, descriptor in descriptors.items():
        if descriptor.get("sensitive") and name not in values:
            words = _words(name)
            is_password = words & _PASSWORD and words - _PASSWORD in accounts and not has_key
            if is_password or descriptor.get("dynamic") or descriptor.get("required"):
                yield name


def perhaps_left_out(extension: Extension) -> list[str]:
    """Name the other sensitive properties, of which an exported file cannot tell whether they were set."""
    accounts = [words - _ACCOUNT for words in map(_words, extension.descriptors) if words & _ACCOUNT]
    has_provider = any("credentials" in _words(n) and e.is_service for n, e in extension.properties.items())
    unset = (
        n
        for n, each in extension.descriptors.items()
        if each.get("sensitive") and n not in extension.properties
    )
    return [
        name
        for name in unset
        if not (
            has_provider
            or _words(name) & _SELDOM_SET
            or (_words(name) & _PASSWORD and _words(name) - _PASSWORD in accounts)
        )
    ]


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)} - _FILLERS
