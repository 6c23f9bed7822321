"""This reads a file of SQL, and splits it into its statements.

sqlparse would accept unclosed quotes, and misread a final backslash.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dcnios.config.nodes import Node
from dcnios.kinds.shared.sql_text import TOKEN, Statement
from dcnios.workflow.fields import OwnFile
from dcnios.workflow.reading import LoadContext

LARGEST_SCRIPT = 500_000

_HAS_A_BODY = re.compile(r"CREATE (OR REPLACE |TEMP |TEMPORARY )?(TRIGGER|FUNCTION|PROCEDURE)\b")
_BEGIN = re.compile(r"(BEGIN|START)( DEFERRED| IMMEDIATE)?( TRANSACTION| WORK)?")
_COMMIT = re.compile(r"(COMMIT|END)( TRANSACTION| WORK)?")
_CONTROL = re.compile(r"(BEGIN|START|COMMIT|END|ABORT|PREPARE TRANSACTION|ROLLBACK(?!.* TO ))\b")
_OPENS = re.compile(r"""[Ee]?'|["`]|\$\w*\$|/\*""")


@dataclass(frozen=True)
class SqlFile(OwnFile):
    def parse(self, node: Node, reading: LoadContext) -> Any:
        path = super().parse(node, reading)
        if os.path.getsize(path) > LARGEST_SCRIPT:
            raise ValueError(f"A script may have up to {LARGEST_SCRIPT // 1000} KB.")
        try:
            with open(path, encoding="utf-8-sig") as file:
                return split_script(file.read(), os.path.basename(path))
        except UnicodeDecodeError:
            raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
        except OSError as error:
            raise ValueError(f"Cannot read {path}: {error.strerror}.") from None


def split_script(text: str, name: str) -> tuple[Statement, ...]:
    """Return the script's statements, or raise a ValueError."""
    if "\0" in text:
        raise ValueError(f"{name} is not UTF-8 text. Save it as UTF-8.")
    found = list(_statements(text, name))
    # A script that was written for a console often asks for the one transaction that it gets here.
    if len(found) > 1 and _BEGIN.fullmatch(found[0][1]) and _COMMIT.fullmatch(found[-1][1]):
        found = found[1:-1]
    for statement, opening in found:
        if _CONTROL.match(opening):
            raise ValueError(f"{statement.place}: a script is one transaction. Leave out {opening}.")
    if not found:
        raise ValueError(f"{name} holds no statement.")
    return tuple(statement for statement, _ in found)


def _statements(text: str, name: str) -> Iterator[tuple[Statement, str]]:
    """Yield each statement with its first words."""
    words: list[str] = []
    start = end = brackets = blocks = 0
    place = ""
    for token, line in _tokens(text, name):
        word = token[0].upper()
        if word == ";" and not brackets and not blocks:
            if words:
                yield Statement(text[start:end], place), " ".join(words[:4])
            words = []
            continue
        if not words:
            start, place = token.start(), f"{name}, line {line}"
        # The statements inside a trigger, or after BEGIN ATOMIC, are not quoted.
        if (
            word in ("BEGIN", "CASE", "END")
            and words[-1:] != ["."]
            and _HAS_A_BODY.match(" ".join(words[:4]))
        ):
            blocks = max(0, blocks + (-1 if word == "END" else 1))
        brackets = max(0, brackets + (word == "(") - (word == ")"))
        words.append(word)
        end = token.end()
    if brackets or blocks:
        raise ValueError(f"{place}: this statement lacks {'a )' if brackets else 'an END'}.")
    if words:
        yield Statement(text[start:end], place), " ".join(words[:4])


def _tokens(text: str, name: str) -> Iterator[tuple[re.Match[str], int]]:
    """Yield each token with its line, and skip blanks and comments."""
    line = 1
    # Only what is never closed takes in this last newline.
    for token in TOKEN.finditer(text + "\n"):
        place = f"{name}, line {line}"
        if token.end() > len(text) and (opening := _OPENS.match(token[0])):
            raise ValueError(f"{place}: this {opening[0]} is never closed.")
        if token[0] == "\\":
            raise ValueError(f"{place}: what starts with \\ is a command of psql, and not SQL.")
        if token[0] == "*" and text.startswith("/", token.end()) and not text.startswith("/*", token.end()):
            raise ValueError(f"{place}: this */ ends no comment. Comments cannot be nested here.")
        if not token["blank"]:
            yield token, line
        line += token[0].count("\n")
