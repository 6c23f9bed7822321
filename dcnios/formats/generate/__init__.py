"""From a checked grammar to the source of a Python module."""
