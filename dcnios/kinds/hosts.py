"""The key `host`, where the port has a key of its own."""

import re

_NAME = r"[\w-]{1,63}(\.[\w-]{1,63})*\.?"
_IPV6 = r"\[?[0-9A-Fa-f]*(:[0-9A-Fa-f.]*){2,}\]?"


def host_name(text: str) -> str:
    if not re.fullmatch(f"{_NAME}|{_IPV6}", text):
        raise ValueError("Expected only a host's name or address. The port and the user have their own keys.")
    return text.strip("[]")
