"""This package has a module for each type of value, with its parsing and formatting side by side."""
