"""Code that reaches the outside world."""
