"""Each type of value, with its parsing and formatting side by side."""
