"""ASN.1 values in the Basic and Distinguished Encoding Rules."""
