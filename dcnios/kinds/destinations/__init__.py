"""Each module here defines a destination, which delivers messages."""
