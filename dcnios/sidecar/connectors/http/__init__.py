"""This package accepts and sends HTTP requests."""
