"""This package compiles record steps."""
