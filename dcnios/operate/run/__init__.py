"""This package runs a workflow once, as a job."""
