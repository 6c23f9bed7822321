"""The names of the processors that set a source to work."""

TIMER, POLL = "Timer", "Poll"
ONCE = "Once per start"
"""Disabled, but for the moment in which a command fires it. So neither a restart nor NiFi's UI runs it."""
