"""Compiles a grammar to a writer: the reverse of its reader."""
