"""Keys that may hold a regular expression."""

import re


def check_pattern(pattern: str) -> None:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"This is read as a regular expression, and is not one: {error.msg}.") from None
    except (OverflowError, RecursionError):
        raise ValueError("This regular expression repeats too often, or nests too deeply.") from None
