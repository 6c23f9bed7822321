"""Supports the writers that are generated from grammars, and proves that their output reads back."""
