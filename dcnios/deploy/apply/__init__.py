"""This package makes the changes of a plan."""
