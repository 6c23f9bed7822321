"""Typed access to one object of a grammar file. After a mistake reading goes on, to find the others."""

import re
from collections.abc import Collection, Iterable

import hocon

from dcnios.errors import Position, Problem, suggestion
from dcnios.formats.grammar import Pattern
from dcnios.formats.regex.java import PatternError, parse_java
from dcnios.formats.regex.tree import literal
from dcnios.formats.syntax import Document, KeyPath
from dcnios.sidecar.records.errors import visible


class Section:
    """A getter whose `default` is None requires its key. After a mistake, it returns a harmless value."""

    def __init__(
        self, document: Document, path: KeyPath, value: hocon.HoconObject, problems: list[Problem]
    ) -> None:
        self._document = document
        self._path = path
        self._fields = {key: field for key, field in value.fields.items() if not hocon.is_null(field)}
        self._problems = problems
        self._known: list[str] = []
        self._missing: list[str] = []

    def position(self, key: str | None = None) -> Position:
        return self._document.position(self._path if key is None else (*self._path, key))

    def complain(self, key: str, message: str) -> None:
        self._problems.append(Problem(self.position(key), visible(key), visible(message)))

    def has(self, key: str) -> bool:
        return key in self._fields

    def text(self, key: str, default: str | None = None) -> str:
        found = self._scalar(key, required=default is None)
        return default or "" if found is None else found

    def name(self, key: str, default: str | None = None) -> str:
        found = self._scalar(key, required=default is None)
        if found is not None and not (found and found.isprintable()):
            self.complain(key, "A name cannot be empty or hold control characters.")
        return found or default or ""

    def one_of(self, key: str, choices: Collection[str], default: str | None = None) -> str:
        found = self._scalar(key, required=default is None)
        if found is not None and found not in choices:
            self.complain(key, f"Unknown value '{found}'.{suggestion(found, choices)}")
        return found if found is not None and found in choices else default or ""

    def count(self, key: str, lowest: int, default: int | None = None) -> int:
        found = self._scalar(key, required=default is None)
        if found is not None:
            if re.fullmatch("[0-9]{1,18}", found) and int(found) >= lowest:
                return int(found)
            self.complain(key, f"Expected a whole number, {lowest} or more, found '{found}'.")
        return lowest if default is None else default

    def limit(self, key: str, default: int | None) -> int | None:
        """A count, or None for "unlimited"."""
        found = self._scalar(key, required=False)
        if found is None:
            return default
        if re.fullmatch("[0-9]{1,18}", found) and int(found):
            return int(found)
        if found != "unlimited":
            self.complain(key, f"Expected a whole number, 1 or more, or \"unlimited\", found '{found}'.")
        return None

    def pattern(self, key: str, default: str | None = None) -> Pattern:
        source = self._scalar(key, required=default is None)
        source = default if source is None else source
        try:
            if source is not None:
                return Pattern(source, parse_java(source))
        except PatternError as error:
            self.complain(key, str(error))
        return Pattern("?", literal("?"))

    def texts(self, key: str) -> list[str]:
        items = self._list(key)
        if not all(isinstance(item, hocon.HoconScalar) for item in items):
            self.complain(key, "Expected a list of strings.")
        return [item.raw for item in items if isinstance(item, hocon.HoconScalar)]

    def section(self, key: str, required: bool = False) -> "Section | None":
        found = self._get(key, required)
        if isinstance(found, hocon.HoconObject):
            return Section(self._document, (*self._path, key), found, self._problems)
        if found is not None:
            self.complain(key, "Expected an object in { }.")
        return None

    def sections(self, key: str) -> list["Section"]:
        items = self._list(key)
        if not all(isinstance(item, hocon.HoconObject) for item in items):
            self.complain(key, "Expected a list of objects, each in { }.")
        return [
            Section(self._document, (*self._path, key, index), item, self._problems)
            for index, item in enumerate(items)
            if isinstance(item, hocon.HoconObject)
        ]

    def allow(self, *keys: str) -> None:
        """Keys whose single value has no bearing on reading."""
        for key in keys:
            self._scalar(key, required=False)

    def refuse(self, *keys: str) -> None:
        """Keys of the language that would change what is read, and are not implemented."""
        for key in keys:
            found = self._get(key, required=False)
            if found is not None and hocon.as_array(found) != []:
                self.complain(key, f"'{key}' is not supported here yet.")

    def finish(self, others: Iterable[str] = ()) -> None:
        """Reports missing keys, and any that neither was asked for nor is among `others`."""
        known = [*self._known, *others]
        advice = {key: suggestion(key, known) for key in self._fields if key not in known}
        for key, sentence in advice.items():
            self.complain(key, f"Unknown key.{sentence}")
        for key in self._missing:
            if not any(f"'{key}'" in sentence for sentence in advice.values()):
                self.complain(key, "This key is required.")

    def abandon(self) -> None:
        """For a section whose type is unusable: nothing can be said about its other keys."""
        self.finish(self._fields)

    def _get(self, key: str, required: bool) -> hocon.HoconValue | None:
        self._known.append(key)
        if required and key not in self._fields:
            self._missing.append(key)
        return self._fields.get(key)

    def _scalar(self, key: str, required: bool) -> str | None:
        found = self._get(key, required)
        if isinstance(found, hocon.HoconScalar):
            return found.raw
        if found is not None:
            self.complain(key, "Expected a single value. Put text that holds [ ] or { } in double quotes.")
        return None

    def _list(self, key: str) -> list[hocon.HoconValue]:
        found = self._get(key, required=False)
        if isinstance(found, hocon.HoconArray):
            return found.items
        if found is not None:
            self.complain(key, "Expected a list in [ ].")
        return []
