"""Turns a YAML file into a running Apache NiFi flow."""
