"""This package parses, checks and compiles expressions."""
