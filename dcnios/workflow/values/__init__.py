"""`values`: the first record of a file or query, for `${value:Object.Field}`."""
