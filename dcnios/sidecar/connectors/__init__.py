"""This package holds the jobs that reach files, servers, databases and programs."""
