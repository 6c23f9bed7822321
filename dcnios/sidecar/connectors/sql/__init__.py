"""This package reads and writes databases."""
