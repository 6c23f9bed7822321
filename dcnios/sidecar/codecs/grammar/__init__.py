"""This package runs a grammar's generated reader and writer."""
