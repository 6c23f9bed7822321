"""This package follows dCache's events."""
