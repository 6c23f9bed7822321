"""The HTTP source: a server that hands each request to NiFi as a file."""
