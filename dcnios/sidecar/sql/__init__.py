"""Databases, through SQLAlchemy. Only `engine` and `tables` import it, and only they are imported late."""
