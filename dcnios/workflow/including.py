"""`include`: the sections that a file shares with others."""

from dataclasses import replace
from pathlib import Path

from dcnios.nodes import Items, Node, Pairs, fold, merged, value_of
from dcnios.workflow import keys
from dcnios.workflow.fields import Raw, read_fields
from dcnios.workflow.reading import Reading, is_empty

_SHARED = tuple(Raw(key.name, "") for key in keys.TOP if key.name in keys.SHARED)


def with_included(document: Node, reading: Reading, trail: tuple[Path, ...]) -> Node:
    """A file's own keys override those that it includes, and a later file those of an earlier one."""
    named = value_of(document, "include")
    if named is None or is_empty(named) or not isinstance(document, Pairs):
        return document
    # A heading with nothing under it overrides nothing.
    document = replace(document, pairs=tuple(pair for pair in document.pairs if not is_empty(pair[1])))
    for reference in reversed(named.items if isinstance(named, Items) else (named,)):
        if found := reading.read_further(reference, "include", trail):
            shared, path = found
            read_fields(shared, _SHARED, reading, "An included file")
            if isinstance(shared := with_included(shared, reading, (*trail, path)), Pairs):
                pairs = (*shared.pairs, *shared.inherited)
                known = tuple(p for p in pairs if fold(p[0].text) in keys.SHARED and not is_empty(p[1]))
                document = merged(document, Pairs(shared.position, known))
    return document
