"""An example plug-in. Its `kinds` run in the command line, and its `jobs` and `logfmt` run in NiFi."""
