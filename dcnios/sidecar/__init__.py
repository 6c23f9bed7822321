"""What runs beside NiFi: CPython 3.9 or later, the standard library, and nothing else of ours."""
