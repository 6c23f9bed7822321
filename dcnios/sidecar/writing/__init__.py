"""What generated writers call at run time."""
