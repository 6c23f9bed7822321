"""Keeps secrets out of the text of an exception that a user's code raised.

A script can cut, encode or decode a secret in ways that no list of spellings foresees. So a word is shown
only if it is ordinary language or is known from elsewhere, and has nothing in common with a secret.
"""

from __future__ import annotations

import re
from collections.abc import Collection

from dcnios.sidecar.codecs.errors import visible

MASK = "***"

_WORD = re.compile(r"""[^\s'"()\[\]{}<>,:;=&?]+""")
_PART = re.compile(r"[^\W_]+")
_ESCAPE = re.compile(r"\\|%\w")
_ORDINARY = re.compile(r"[A-Za-z][a-z]{1,19}|[A-Z]{2,5}|[A-Z]{0,5}(?:[A-Z][a-z]{2,}){2,}")
# A status or a position follows a word, as in "Error 401". The bytes or letters of a list do not.
_SHORT = re.compile(r"(?<=[A-Za-z]{2} )(?:[0-9]{1,3}|a)\b|(?<=: )a(?= )|(?<=[a-z]\()s\)|b['\"]")
_SHARED_LENGTH = 4


def mask_secrets(text: str, secrets: Collection[str]) -> str:
    """Hide the secrets where they stand whole."""
    forms = {spell(secret) for secret in secrets for spell in (str, visible, lambda s: repr(s)[1:-1])}
    for form in sorted(filter(None, forms), key=len, reverse=True):
        text = text.replace(form, MASK)
    return text


def mask_unknown_words(text: str, secrets: Collection[str], known: str) -> str:
    """Hide whatever may have been made from a secret. The words of `known` were not."""
    if not secrets:
        return text
    hidden = "\0".join(spelling for secret in secrets for spelling in (secret, secret[::-1])).casefold()
    known_words = {word for word in _WORD.findall(known) + _PART.findall(known) if len(word) > 2}

    def is_safe(word: re.Match[str]) -> bool:
        folded = word[0].casefold()
        pieces = [folded[at : at + _SHARED_LENGTH] for at in range(len(folded) - _SHARED_LENGTH + 1)]
        is_quoted = word.string.endswith(("'", '"'), 0, word.start())
        if is_quoted or len(folded) > 2:
            pieces.append(folded)
        if _ESCAPE.search(folded) or any(piece in hidden for piece in pieces):
            return False
        return word[0] in known_words or all(
            part[0] in known_words or _ORDINARY.fullmatch(part[0]) or _SHORT.match(word.string, part.start())
            for part in _PART.finditer(word.string, *word.span())
        )

    return _WORD.sub(lambda word: word[0] if is_safe(word) else MASK, mask_secrets(text, secrets))
