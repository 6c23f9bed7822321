"""A module per job. Each has `handle(message, outputs, settings)`."""
