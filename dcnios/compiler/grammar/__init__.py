"""This package checks a grammar, and generates its reader and writer."""
