"""This package packs a workflow and its files into a zip, and opens such a zip."""
