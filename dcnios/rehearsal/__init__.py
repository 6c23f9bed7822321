"""Runs a workflow's alterations and routing without NiFi, for `test`."""
