"""Keeps a value from outside the workflow's files from changing the meaning of the text around it.

No message repeats the value, which may be a secret.
"""

from collections.abc import Iterator

from dcnios.flow.text import Filling, Text


def embedded(text: Text) -> Iterator[tuple[Filling, str]]:
    """Each with its value. One that is all of the text is meant to be what the key takes."""
    whole = str(text)
    size = len(whole.strip())
    for each in text.fillings:
        if (value := whole[each.start : each.end]) and len(value.strip()) < size:
            yield each, value


def kept_inside(path: Text) -> str:
    first_slash = str(path).find("/")
    for each, value in embedded(path):
        if 0 <= first_slash < each.start and ".." in value.split("/"):
            raise ValueError(f"{each} has a '..' step, which would lead out of the folder before it.")
    return str(path)
