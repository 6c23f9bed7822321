"""This package reads the command line, prints results and sets the exit status."""
