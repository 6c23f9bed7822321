"""This package reads YAML and HOCON, and keeps the position of each value."""
