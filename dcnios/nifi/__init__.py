"""NiFi's REST API."""
