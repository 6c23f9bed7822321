"""This package follows each input through NiFi's provenance."""
