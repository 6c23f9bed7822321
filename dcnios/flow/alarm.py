"""This module makes parked messages show as a bulletin, which NiFi draws on every group up to the root.

The processor behind the parking queue runs only while that queue holds something. It logs a warning, and
NiFi's retry leaves the message in place. `failures` turns that off for a moment, to have it move messages.
"""

from dcnios.flow.components import Edge
from dcnios.flow.group import PARKED, PARKING, TAKE, StepGroup
from dcnios.flow.target import Json, read_template

TYPE = "LogMessage"

_LEVEL = "log-level"
_RENAMED_LEVEL = "Log Level"
_OVERFLOW = "Overflow"
_IN_MEMORY = 9000
_ANY_SIZE = 1 << 50


def moving(live: Json) -> Json:
    """Return the settings with which the processor, configured as `live`, moves messages in silence."""
    return {"schedulingPeriod": "0 sec", "retriedRelationships": [], "properties": _level(live, "trace")}


def reporting(live: Json) -> Json:
    """Return the settings that undo `moving`."""
    own = read_template("parts/parking")["processors"][TAKE]
    return {**own["settings"], "properties": _level(live, own["properties"][_LEVEL])}


def _level(live: Json, level: str) -> Json:
    """Later releases rename the property, and migrate the old name only in an uploaded flow."""
    return {_RENAMED_LEVEL if _RENAMED_LEVEL in live["properties"] else _LEVEL: level}


def is_reporting(processor: Json) -> bool:
    return bool(processor.get("retriedRelationships"))


def keep_parked_in_order(group: StepGroup) -> None:
    """Keep the parking queue short, by a second one in front of it.

    If NiFi has swapped a part of a queue to disk, a message that it puts back goes to the end.
    """
    if TAKE not in group.nodes:
        return
    for edge in group.edges:
        if edge.target == PARKING:
            edge.target = _OVERFLOW
        elif edge.target == TAKE:
            edge.queue, edge.queue_bytes = _IN_MEMORY, _ANY_SIZE
    group.add_port(_OVERFLOW, "Funnel")
    group.nodes[_OVERFLOW].purpose = group.nodes[PARKING].purpose
    group.edges.append(Edge(_OVERFLOW, [""], PARKING, queue=0, name=PARKED))
