"""NiFi flow definitions: templates, identifiers, escaping, layout, and differences between versions."""
