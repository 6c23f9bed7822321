"""Values that wrap another, each for one option of the grammar."""

from __future__ import annotations

import re
from collections.abc import Sequence

from dcnios.sidecar.records.digit_columns import with_point
from dcnios.sidecar.records.errors import BadValue
from dcnios.sidecar.records.values import BLANKS, Value


class Nullable(Value):
    def __init__(self, value: Value, pattern: str) -> None:
        self._value = value
        self._is_null = re.compile(pattern).fullmatch

    def read(self, text: str) -> str | None:
        return None if self._is_null(text) else self._value.read(text)


class Defaulted(Value):
    def __init__(self, value: Value, substitute: str) -> None:
        self._value = value
        self._substitute = substitute

    def read(self, text: str) -> str | None:
        value = self._value.read(text)
        return self._substitute if value is None else value


class Unquoted(Value):
    """Takes off quotes and escapes. Either character may be "", for none."""

    def __init__(self, value: Value, quote: str, escape: str, escaped: str) -> None:
        self._value = value
        self._quote = quote
        self._marks = quote + escape
        members = f"[{re.escape(escaped)}]" if escaped else "."
        pair = f"{re.escape(escape)}(?={members})" if escape else "(?!)"
        mark = re.escape(quote) if quote else "(?!)"
        self._outside = re.compile(f"(?s){pair}(.)").sub
        self._inside = re.compile(f"(?s)(?:{pair}|{mark}(?={mark}))(.)").sub
        self._is_closed = re.compile(
            f"(?s){mark}(?:{pair}.|{mark}{mark}|(?!{pair}|{mark}).)*{mark}"
        ).fullmatch

    def read(self, text: str) -> str | None:
        if not (self._quote and text.startswith(self._quote)):
            return self._value.read(self._outside(r"\1", text))
        if not self._is_closed(text):
            raise BadValue("a closing quote at the end of the field")
        return self._value.read(self._inside(r"\1", text[1:-1]))

    def read_column(self, texts: list[str]) -> Sequence[str | None]:
        marked = any(map("".join(texts).__contains__, self._marks))
        return super().read_column(texts) if marked else self._value.read_column(texts)


class ImpliedPoint(Value):
    """A decimal whose last digits are its fraction, unless it shows a point."""

    def __init__(self, value: Value, digits: int) -> None:
        self._value = value
        self._digits = digits

    def read(self, text: str) -> str | None:
        number = text.strip(BLANKS)
        if match := re.fullmatch("([+-]?)([0-9]+)", number):
            digits = match[2].zfill(self._digits)
            number = f"{match[1]}{digits[: -self._digits]}.{digits[-self._digits :]}"
        elif number and "." not in number:
            raise BadValue(f"digits, of which the last {self._digits} are the fraction")
        return self._value.read(number)

    def read_column(self, texts: list[str]) -> Sequence[str | None]:
        numbers = with_point(texts, self._digits)
        return self._value.read_column(numbers) if numbers else super().read_column(texts)


class LineEnding(Value):
    """The part that ends a line, which the last line may lack."""

    def __init__(self, value: Value) -> None:
        self._value = value

    def read(self, text: str) -> str | None:
        return self._value.read(text if "\n" in text or text == "\r" else text + "\n")

    def read_column(self, texts: list[str]) -> Sequence[str | None]:
        return list(map({text: self.read(text) for text in set(texts)}.__getitem__, texts))
