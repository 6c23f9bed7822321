"""This package starts the sidecar, speaks with NiFi, and supervises the jobs."""
