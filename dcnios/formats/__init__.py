"""Grammars, compiled to Python source."""
