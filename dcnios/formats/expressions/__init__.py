"""QuickScript, the expression language: parsed, checked for types, and compiled to Python."""
