"""Writes one part: its value, quotes, padding and encoding."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from itertools import repeat
from typing import NamedTuple, cast

from dcnios.sidecar.records.columns import Cells, is_full
from dcnios.sidecar.records.date_lanes import IsoDates
from dcnios.sidecar.records.dates import Cache
from dcnios.sidecar.records.errors import quoted
from dcnios.sidecar.records.json_lines import is_constant
from dcnios.sidecar.writing.errors import Numeral, Unwritable, shown, unexpected
from dcnios.sidecar.writing.numbers import BinaryInteger
from dcnios.sidecar.writing.quoting import Quoting
from dcnios.sidecar.writing.values import Value


class Written(NamedTuple):
    """A column and its texts. `null` is the text of its nulls, if it has any."""

    cells: Cells
    texts: list[str]
    is_verbatim: bool
    null: str | None = None
    is_constant: bool = False


class Field:
    def __init__(
        self,
        name: str,
        value: Value,
        *,
        width: int | None,
        shortest: int,
        longest: int | None,
        pad: str,
        null_pad: str,
        pads_left: bool,
        stripped: str,
        encoding: str | None,
        pattern: tuple[str, str] | None,
        forbidden: Sequence[str],
        constant: str | None,
        null_pattern: str | None,
        null_output: str | None,
        null_input: str | None,
        quoting: Quoting | None,
        length: Callable[..., int] | None,
        exists: Callable[..., bool] | None,
    ) -> None:
        """With an `encoding`, the text has a character for each byte. `pattern` is ours and the grammar's.

        `forbidden` are the delimiters at which reading would stop, and `constant` is all that it can read.
        """
        self.name = name
        self.value = value
        self.length = length
        self.exists = exists
        self.constant = constant
        self.may_be_missing = constant is not None or null_output is not None or exists is not None
        self.absent = Numeral(null_input) if value.is_number and null_input is not None else null_input
        """What reading gives where the part has no value."""
        self.has_columns = not (length or quoting or isinstance(value, BinaryInteger))
        self.has_quote = bool(quoting and quoting.quote) and width is None and not length
        self.times_remembered = 0
        self._remembered = Cache(self._remember)
        self._width = width
        self._shortest = shortest
        self._longest = longest
        self._has_bounds = bool(shortest) or longest is not None
        self._pad = pad
        self._null_pad = null_pad
        self._pads_with_zeros = value.is_number and pad == "0"
        self._zero_filled = (width or shortest) if self._pads_with_zeros else 0
        self._pads_left = pads_left or self._pads_with_zeros
        self._stripped = stripped
        self._encoding = encoding
        self._pattern = (re.compile(pattern[0]), pattern[1]) if pattern else None
        self._forbidden = forbidden
        self._is_null = re.compile("(?!)" if null_pattern is None else null_pattern).fullmatch
        self._null_output = null_output
        self._null_is_replaced = null_input is not None or (null_output is not None and null_pattern is None)
        self._quoting = quoting

    def text(self, value: object, length: int | None = None) -> str:
        """`length` is what the part's formula gave. Raises Unwritable."""
        width = self._width if length is None else length
        if value is None:
            return self._fitted(self._null_output or "", width, self._null_pad)
        if self.value.is_remembered and length is None and type(value) is str:
            return self._remembered[value]
        if isinstance(self.value, BinaryInteger):
            return self.value.sized(value, self._size_for(self.value, value) if width is None else width)
        return self._fitted(self._protected(self.value.text(value)), width, self._pad)

    def enclosed(self, value: object) -> str:
        """The value in quotes, whether or not it needs them."""
        assert self._quoting
        text = (self._null_output or "") if value is None else self.value.text(value)
        return self._fitted(self._quoting.quoted(text), self._width, self._pad)

    def column(self, cells: Cells) -> Written:
        """The same as `text` on each. Raises Unwritable."""
        if len(cells) > 1 and is_constant(cells):
            one = self.column(cells[:1])
            return one._replace(cells=cells, texts=one.texts * len(cells), is_constant=True)
        if is_full(cells) or None not in cells:
            return self._column(
                cast("list[str]", cells if isinstance(cells, (list, IsoDates)) else list(cells))
            )
        present = self._column([cell for cell in cells if cell is not None])
        texts, null = iter(present.texts), self.text(None)
        return Written(
            cells, [null if cell is None else next(texts) for cell in cells], present.is_verbatim, null
        )

    def _remember(self, value: str) -> str:
        self.times_remembered += 1
        return self._fitted(self._protected(self.value.text(value)), self._width, self._pad)

    def _column(self, cells: list[str]) -> Written:
        verbatim = self.value.verbatim(cells, self._zero_filled) if cells else None
        if self.value.is_remembered and not verbatim:
            return Written(cells, self._remembered.column(cells), False)
        return Written(cells, self._padded(verbatim or self.value.column(cells)), bool(verbatim))

    def _padded(self, texts: list[str]) -> list[str]:
        width, padded = self._width or self._shortest, texts
        if width and self._pads_with_zeros:
            padded = list(map(str.zfill, texts, repeat(width)))
        elif width:
            fill = () if self._pad == " " else (repeat(self._pad),)
            padded = list(map(str.rjust if self._pads_left else str.ljust, texts, repeat(width), *fill))
        if self._width is None:
            fits = self._longest is None or max(map(len, texts), default=0) <= self._longest
        else:
            fits = len("".join(padded)) == width * len(texts)
        if fits and not self._encoding:
            return padded
        return [self._fitted(text, self._width, self._pad) for text in texts]

    def check_readable(self, value: object, text: str) -> None:
        """Explains why a record did not read back, if this field is the cause."""
        if self._quoting:
            return
        for delimiter in self._forbidden:
            if delimiter in text:
                raise Unwritable(
                    f"{shown(value)} is written with {quoted(delimiter)}, which would end the field. "
                    "The grammar gives it no quote-char or escape-char."
                )
        if self._pattern and not self._pattern[0].fullmatch(text):
            raise unexpected(f"text matching {quoted(self._pattern[1])}", text)

    def check_same(self, given: object, read: object) -> None:
        if given is None:
            same = read in (None, "") or self._null_is_replaced or self.constant is not None
        else:
            same = self.value.same(given, read)
        if not same and given is None and self.value.is_binary:
            raise Unwritable(
                "null cannot be written, since any bytes in this binary field are a value. "
                "Give it a value, or give the part a null-output-value."
            )
        if not same:
            raise Unwritable(f"{shown(given)} would read back as {shown(read)}")

    def _protected(self, text: str) -> str:
        if self._quoting is None:
            return text
        bare = self._quoting.bare(text)
        if bare is not None and (not self._quoting.quote or self._reads_unquoted(bare)):
            return bare
        return self._quoting.quoted(text)

    def _reads_unquoted(self, text: str) -> bool:
        if text != text.strip(self._stripped) or self._is_null(text):
            return False
        return not self._pattern or bool(self._pattern[0].fullmatch(self._fitted(text, None, self._pad)))

    def _fitted(self, text: str, width: int | None, pad: str) -> str:
        if not self._encoding and text.isascii() and width in (None, len(text)) and not self._has_bounds:
            return text
        data, filler = self._encoded(text), self._encoded(pad)
        longest = self._longest if width is None else width
        if longest is not None and len(data) > longest:
            unit = "bytes" if self._encoding else "characters"
            raise Unwritable(f"{quoted(text)} takes {len(data)} {unit}, and the field holds {longest}")
        missing = ((self._shortest if width is None else width) - len(data)) // len(filler)
        if missing <= 0:
            return data
        if self._pads_with_zeros and pad == "0":
            return self._encoded(text.zfill(len(text) + missing))
        return filler * missing + data if self._pads_left else data + filler * missing

    def _encoded(self, text: str) -> str:
        try:
            data = text.encode(self._encoding or "utf-8")
        except UnicodeEncodeError as error:
            character = quoted(text[error.start])
            raise Unwritable(f"{character} does not exist in {self._encoding or 'UTF-8'}") from None
        return data.decode("latin-1") if self._encoding else text

    def _size_for(self, binary: BinaryInteger, value: object) -> int:
        """The fewest bytes that hold the number and satisfy the part's pattern."""
        number = binary.operand(value)
        fewest = 8 if number < 0 else min(8, max(1, self._shortest, (number.bit_length() + 7) // 8))
        sizes = range(fewest, 9)
        pattern = self._pattern[0] if self._pattern else re.compile("(?s).*")
        return next((size for size in sizes if pattern.fullmatch(binary.sized(value, size))), fewest)
