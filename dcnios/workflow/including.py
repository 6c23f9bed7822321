"""`include`: the sections that a file shares with others."""

from dataclasses import replace
from pathlib import Path

from dcnios.nodes import Items, Node, Pairs, Scalar, fold, merged, value_of
from dcnios.workflow import keys
from dcnios.workflow.fields import Raw, read_fields
from dcnios.workflow.reading import Reading, is_empty

_SHARED = tuple(Raw(key.name, "") for key in keys.TOP if key.name in keys.SHARED)
_OF_TABLES = ("environments", "assets", "values")


def with_included(document: Node, reading: Reading, trail: tuple[Path, ...]) -> Node:
    """A file's own keys override those that it includes, and a later file those of an earlier one."""
    named = value_of(document, "include")
    if named is None or is_empty(named) or not isinstance(document, Pairs):
        return document
    document = _without_bare_headings(document)
    for reference in reversed(named.items if isinstance(named, Items) else (named,)):
        if found := reading.read_further(reference, "include", trail):
            shared, path = found
            read_fields(shared, _SHARED, reading, "An included file")
            reading.refuse_repeats(shared)
            if isinstance(shared := with_included(shared, reading, (*trail, path)), Pairs):
                shared = _without_bare_headings(shared)
                known = tuple(p for p in (*shared.pairs, *shared.inherited) if fold(p[0].text) in keys.SHARED)
                document = merged(document, Pairs(shared.position, known))
    return document


def _without_bare_headings(document: Pairs) -> Pairs:
    """A section, or an environment or asset in one, overrides nothing if nothing stands under it."""

    def opened(name: Scalar, section: Node) -> Node:
        if not isinstance(section, Pairs) or fold(name.text) not in _OF_TABLES:
            return section
        entries = ((key, Pairs(each.position, ()) if is_empty(each) else each) for key, each in section.pairs)
        return replace(section, pairs=tuple(entries))

    pairs = ((name, opened(name, section)) for name, section in document.pairs if not is_empty(section))
    return replace(document, pairs=tuple(pairs))
