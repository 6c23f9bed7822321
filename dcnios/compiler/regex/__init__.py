"""This package translates Java's regular expressions to Python's."""
