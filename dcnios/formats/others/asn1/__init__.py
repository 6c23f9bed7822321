"""ASN.1 modules: asn1tools parses them, and the sidecar gets a table of their types."""
