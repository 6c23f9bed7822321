"""Compiled expressions call this package at run time. A failure is a ValueError, worded for the user."""
