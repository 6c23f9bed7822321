"""This module reads typed values from one object of a grammar. It goes on after a mistake, to find others."""

import re
from collections.abc import Collection, Iterable

import hocon

from dcnios.compiler.grammar.model import GrammarExpression, Pattern
from dcnios.compiler.regex.java import PatternError, parse_java
from dcnios.compiler.regex.tree import literal
from dcnios.config.hocon import Document, KeyPath
from dcnios.config.keys import DeclaredKey, read_keys
from dcnios.config.nodes import Pairs, Scalar
from dcnios.errors import Position, Problem, suggestion
from dcnios.sidecar.codecs.errors import visible


class HoconSection:
    """A getter whose `default` is None requires its key. After a mistake, it returns a harmless value."""

    def __init__(
        self, document: Document, path: KeyPath, value: hocon.HoconObject, problems: list[Problem]
    ) -> None:
        self._document = document
        self._path = path
        self._fields = {key: field for key, field in value.fields.items() if not hocon.is_null(field)}
        self._problems = problems
        self._keys: dict[str, DeclaredKey] = {}

    def position(self, key: str | None = None) -> Position:
        return self._document.position(self._path if key is None else (*self._path, key))

    def report(self, key: str, message: str) -> None:
        self._report(self.position(key), key, message)

    def has(self, key: str) -> bool:
        return key in self._fields

    def text(self, key: str, default: str | None = None) -> str:
        found = self._scalar(key, required=default is None)
        return default or "" if found is None else found

    def name(self, key: str, default: str | None = None) -> str:
        found = self._scalar(key, required=default is None)
        if found is not None and not (found and found.isprintable()):
            self.report(key, "A name cannot be empty or hold control characters.")
        return found or default or ""

    def optional_text(self, key: str) -> str | None:
        return self._scalar(key, required=False)

    def character(self, key: str) -> str:
        """Return one character, or "" if the key is unset."""
        found = self.text(key, "")
        if len(found) > 1:
            self.report(key, f"Expected one character, found '{found}'.")
        return found[:1]

    def flag(self, key: str) -> bool:
        return self.one_of(key, ("true", "false", "yes", "no", "on", "off"), "false") in ("true", "yes", "on")

    def one_of(self, key: str, choices: Collection[str], default: str | None = None) -> str:
        """Return the choice as `choices` spells it, whatever its case in the file."""
        found = self._scalar(key, required=default is None)
        if found is not None:
            for choice in choices:
                if choice.lower() == found.lower():
                    return choice
            self.report(key, f"Unknown value '{found}'.{suggestion(found, choices)}")
        return default or ""

    def kind(self, choices: Collection[str]) -> str | None:
        """Return the `type`. If that is unusable, nothing can be said about the other keys."""
        if kind := self.one_of("type", choices):
            return kind
        self.finish(self._fields)
        return None

    def expression(self, key: str, required: bool = False) -> GrammarExpression | None:
        source = self._scalar(key, required)
        return None if source is None else GrammarExpression(source, self.position(key))

    def count(self, key: str, lowest: int, default: int | None = None) -> int:
        found = self._scalar(key, required=default is None)
        if found is not None:
            if re.fullmatch("[0-9]{1,18}", found) and int(found) >= lowest:
                return int(found)
            self.report(key, f"Expected a whole number, {lowest} or more, found '{found}'.")
        return lowest if default is None else default

    def limit(self, key: str, default: int | None) -> int | None:
        """Return a count, or None for "unlimited"."""
        found = self._scalar(key, required=False)
        if found is None:
            return default
        if re.fullmatch("[0-9]{1,18}", found) and int(found):
            return int(found)
        if found.lower() != "unlimited":
            self.report(key, f"Expected a whole number, 1 or more, or \"unlimited\", found '{found}'.")
        return None

    def pattern(self, key: str, default: str | None = None) -> Pattern:
        source = self._scalar(key, required=default is None)
        source = default if source is None else source
        try:
            if source is not None:
                return Pattern(source, parse_java(source))
        except PatternError as error:
            self.report(key, str(error))
        return Pattern("?", literal("?"))

    def optional_pattern(self, key: str) -> Pattern | None:
        pattern = self.pattern(key, "")
        return pattern if self.has(key) else None

    def texts(self, key: str, or_single: bool = False) -> list[str]:
        if or_single and isinstance(self._fields.get(key), hocon.HoconScalar):
            return [self.text(key)]
        items = self._list(key)
        if not all(isinstance(item, hocon.HoconScalar) for item in items):
            self.report(key, "Expected a list of strings.")
        return [item.raw for item in items if isinstance(item, hocon.HoconScalar)]

    def section(self, key: str, required: bool = False) -> "HoconSection | None":
        found = self._get(key, required)
        if isinstance(found, hocon.HoconObject):
            return HoconSection(self._document, (*self._path, key), found, self._problems)
        if found is not None:
            self.report(key, "Expected an object in { }.")
        return None

    def sections(self, key: str) -> list["HoconSection"]:
        items = self._list(key)
        if not all(isinstance(item, hocon.HoconObject) for item in items):
            self.report(key, "Expected a list of objects, each in { }.")
        return [
            HoconSection(self._document, (*self._path, key, index), item, self._problems)
            for index, item in enumerate(items)
            if isinstance(item, hocon.HoconObject)
        ]

    def finish(self, others: Iterable[str] = ()) -> None:
        """Report missing keys, and those that no getter asked for and that are not among `others`."""
        keys = [*self._keys.values(), *map(DeclaredKey, others)]
        names = [Scalar(self.position(key), key, plain=False) for key in self._fields]
        # The getters have checked the values, so each key serves as its own value.
        read_keys(Pairs(self.position(), tuple((name, name) for name in names)), keys, self._report)

    def _report(self, position: Position, key: str, message: str) -> None:
        self._problems.append(Problem(position, visible(key), visible(message)))

    def _get(self, key: str, required: bool) -> hocon.HoconValue | None:
        if required or key not in self._keys:
            self._keys[key] = DeclaredKey(key, required)
        return self._fields.get(key)

    def _scalar(self, key: str, required: bool) -> str | None:
        found = self._get(key, required)
        if isinstance(found, hocon.HoconScalar):
            # The library leaves the two escapes of one character apart.
            text = found.raw.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
            if half := re.search("[\ud800-\udfff]", text):
                self.report(key, f"'{half[0]}' is half of a character.")
            return text.encode(errors="replace").decode()
        if found is not None:
            self.report(key, "Expected a single value. Put text that holds [ ] or { } in double quotes.")
        return None

    def _list(self, key: str) -> list[hocon.HoconValue]:
        found = self._get(key, required=False)
        if isinstance(found, hocon.HoconArray):
            return found.items
        if found is not None:
            self.report(key, "Expected a list in [ ].")
        return []
