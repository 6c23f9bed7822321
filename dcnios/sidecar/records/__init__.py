"""What generated readers call at run time. `typing` is left out, since importing it slows every start."""
