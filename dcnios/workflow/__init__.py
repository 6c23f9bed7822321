"""This package loads a YAML file into an immutable Workflow, and builds a flow definition from that."""
