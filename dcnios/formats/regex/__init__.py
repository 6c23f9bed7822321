"""Java regular expressions, read into a tree that can be examined, adjusted and written for Python."""
