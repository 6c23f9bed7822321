"""The steps that take records and give records."""
