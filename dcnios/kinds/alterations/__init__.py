"""What changes a message on its way."""
