"""Record steps compiled to Python: conditions and mappings."""
