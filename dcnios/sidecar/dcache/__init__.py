"""A client of dCache's storage events."""
