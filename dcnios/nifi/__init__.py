"""This package is a client for NiFi's REST API."""
