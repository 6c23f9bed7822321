"""Record steps. Each takes batches of records and gives batches, so that adjacent ones make one pass."""
