"""This package compiles formats and expressions into code for the sidecar."""
