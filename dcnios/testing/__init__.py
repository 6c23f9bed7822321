"""This package runs a workflow's `tests` without NiFi."""
