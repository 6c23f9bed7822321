"""This package decides what to change in NiFi. It does no I/O."""
