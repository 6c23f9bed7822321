"""This package reads the first record of a file or query, for `${value:Object.Field}`."""
