"""Each module here defines a source, which brings messages into a workflow."""
