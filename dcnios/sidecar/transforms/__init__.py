"""This package has the steps that change, filter and route records and messages."""
