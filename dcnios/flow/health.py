"""This module names the queues in which a group keeps its health reports, so that they outlast a restart."""

VERIFY = "Verify: "
"""This starts the name of a processor that checks a connection."""
SORTER = "Sort notices of "
"""This starts the name of the processor that tells reports from other notices."""
NEW, KEPT = "new health reports", "health reports"
NEW_STANDING, STANDING = "new standing reports", "standing reports"
"""These describe the world rather than a step. So a change keeps them, and an element has one newest."""

DAY_SECONDS = 86_400
EXPIRY_SECONDS = {NEW: 120, NEW_STANDING: 120, KEPT: DAY_SECONDS, STANDING: DAY_SECONDS}
"""The queues are in the order that a report passes them. Only expiry takes a report from the last."""
