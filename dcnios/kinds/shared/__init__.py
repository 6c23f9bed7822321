"""This package holds what several kinds share."""
