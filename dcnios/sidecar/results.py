"""The attributes that say how earlier tasks ended, and what a workflow's author sees of them."""

from __future__ import annotations

RESULTS = ("exit_code", "status_code", "row_count")
NONE = "-"
"""Stands for no value, since not every NiFi can empty an attribute."""
OF_FAILURE = "dcnios.result"
"""The result of the latest attempt that failed. It becomes one of RESULTS only on an error link."""
HANDED_OVER = {"error": "dcnios.link.error", "failed_element": "dcnios.link.failed_element"}
"""Each failed attempt overwrites the plain attributes. These keep the failure that took an error link."""


def as_seen(attributes: dict[str, str]) -> dict[str, str]:
    """Changes them in place, so that an attempt which was repeated leaves no trace."""
    if OF_FAILURE in attributes:
        for name, kept in HANDED_OVER.items():
            attributes[name] = attributes.get(kept, NONE)
    for name in (*RESULTS, *HANDED_OVER):
        if attributes.get(name) == NONE:
            del attributes[name]
    return attributes
