"""Kinds that stand beside Source and Destination, and can be either."""
