"""This package reads ASN.1 modules."""
