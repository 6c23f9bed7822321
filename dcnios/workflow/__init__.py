"""From a YAML file to an immutable Workflow, and from that to a flow definition."""
