"""Measures DCNiOS against ordinary Python scripts and against NiFi. Run `python -m benchmarks`."""
