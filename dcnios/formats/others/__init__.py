"""The formats that are not grammars."""
