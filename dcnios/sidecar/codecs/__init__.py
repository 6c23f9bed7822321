"""The formats that records are read from and written in, one module each."""
