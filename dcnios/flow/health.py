"""This module names the queues in which a group keeps its health reports, so that they outlast a restart."""

VERIFY = "Verify: "
"""This starts the name of a processor that checks a connection."""
NEW, KEPT = "new health reports", "health reports"
NEW_STANDING, STANDING = "new standing reports", "standing reports"
"""These describe the world rather than a step. So a change keeps them, and an element has one newest."""
ANSWERS = "replay answers"
"""A file source answers a command here."""

DAY_SECONDS = 86_400
EXPIRY_SECONDS = {NEW: 120, NEW_STANDING: 120, KEPT: DAY_SECONDS, STANDING: DAY_SECONDS, ANSWERS: 120}
"""A report passes the queues in this order. Only expiry takes it from the last one."""
