"""A workflow with all that it refers to, as one zip."""
