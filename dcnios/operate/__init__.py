"""This package watches and repairs deployed workflows."""
