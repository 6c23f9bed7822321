"""This package builds NiFi flow definitions. It sends no requests."""
