"""Rewrites what asn1tools would misread in a module. Every line keeps its number."""

import re
from collections.abc import Iterator

_SPACED_KEYWORD = re.compile(
    r"\b(BIT|OCTET|OBJECT|COMPONENTS|WITH|EXTENSIBILITY)(\s\s+|[^\S ])"
    r"(STRING|IDENTIFIER|OF|COMPONENTS?|IMPLIED)\b"
)
# Of such a union asn1tools keeps only a part, so checking that would refuse good values.
_MIXED_UNION = re.compile(r"\)\s*(\||UNION\b)|(\||\bUNION)\s*(\(|SIZE\b)|\bINCLUDES\b")


def for_asn1tools(text: str) -> str:
    """Without comments. One that is never closed raises asn1tools's ParseSyntaxException."""
    from asn1tools.parser import ignore_comments

    text += "\n"
    code = "".join(old if old == "\n" else new for old, new in zip(text, ignore_comments(text), strict=True))
    for start, end in list(_constraints(code)):
        if _MIXED_UNION.search(code, start, end):
            code = code[:start] + re.sub(".", " ", code[start:end]) + code[end:]
    return _SPACED_KEYWORD.sub(r"\1 \3\2", code)


def _constraints(code: str) -> Iterator[tuple[int, int]]:
    """The span of each outermost pair of brackets."""
    opened = []
    for token in re.finditer(r'"[^"]*"|((?:\bSIZE\s*)?\()|(\))', code):
        if token[1]:
            opened.append(token.start())
        elif token[2] and opened:
            start = opened.pop()
            if not opened:
                yield start, token.end()
