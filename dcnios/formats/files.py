"""The text of a file that describes a format."""

from pathlib import Path

from dcnios.errors import InvalidFile, Position, Problem


def read_text(path: Path, shown_as: str) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InvalidFile([Problem(Position(shown_as), "", f"Cannot read it: {error.strerror}.")]) from None
    except UnicodeDecodeError as error:
        position = Position(shown_as, error.object.count(b"\n", 0, error.start) + 1)
        problem = Problem(position, "", "This is not UTF-8 text. Save the file as UTF-8.")
        raise InvalidFile([problem]) from None
