"""Pictures of a workflow, for `graph`."""
