"""Databases. SQLite needs only Python, and other databases are opened through SQLAlchemy."""
