"""This package reads ASN.1 values in the Basic Encoding Rules, and writes them in the Distinguished ones."""
