"""What became of each input, from NiFi's provenance."""
