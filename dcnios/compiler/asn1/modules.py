"""This module parses ASN.1 modules, and resolves the names in them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from dcnios.errors import Position, Problem, invalid_file, suggestion
from dcnios.sidecar.codecs.asn1.primitives import PRIMITIVES

_SPACED_KEYWORD = re.compile(
    r"\b(BIT|OCTET|OBJECT|COMPONENTS|WITH|EXTENSIBILITY)(\s\s+|[^\S ])"
    r"(STRING|IDENTIFIER|OF|COMPONENTS?|IMPLIED)\b"
)
# asn1tools keeps only a part of such a union, so checking that would refuse good values.
_MIXED_UNION = re.compile(r"\)\s*(\||UNION\b)|(\||\bUNION)\s*(\(|SIZE\b)|\bINCLUDES\b")

RECORDS = ("SEQUENCE", "SET", "CHOICE")
LISTS = ("SEQUENCE OF", "SET OF")
BUILT_IN = (*PRIMITIVES, *RECORDS, *LISTS, "ENUMERATED")

_UNSUPPORTED = re.compile(
    r"ANY( DEFINED BY)?|EXTERNAL|EMBEDDED PDV|CHARACTER STRING|RELATIVE-OID|ObjectDescriptor|INSTANCE OF"
    r"|DATE|TIME|DATE-TIME|TIME-OF-DAY|DURATION|(T61|Videotex|ISO646)String|.*&.*"
)


def _prepared(text: str) -> str:
    """Return text that asn1tools reads correctly. An unclosed comment raises its ParseSyntaxException."""
    from asn1tools.parser import ignore_comments

    text += "\n"
    code = "".join(old if old == "\n" else new for old, new in zip(text, ignore_comments(text), strict=True))
    for start, end in list(_constraints(code)):
        if _MIXED_UNION.search(code, start, end):
            code = code[:start] + re.sub(".", " ", code[start:end]) + code[end:]
    return _SPACED_KEYWORD.sub(r"\1 \3\2", code)


def _constraints(code: str) -> Iterator[tuple[int, int]]:
    """Yield the span of each outermost pair of brackets."""
    opened = []
    for token in re.finditer(r'"[^"]*"|((?:\bSIZE\s*)?\()|(\))', code):
        if token[1]:
            opened.append(token.start())
        elif token[2] and opened:
            start = opened.pop()
            if not opened:
                yield start, token.end()


class ModuleError(Exception):
    """This is a mistake in a module. `word` helps to find its line."""

    def __init__(self, module: str, word: str, message: str) -> None:
        super().__init__(message)
        self.module = module
        self.word = word


@dataclass(frozen=True)
class ResolvedType:
    """This is asn1tools's description of a type, and the module whose names and tagging apply to it."""

    spec: dict[str, Any]
    module: str

    @property
    def kind(self) -> str:
        return str(self.spec["type"])

    @property
    def item(self) -> "ResolvedType":
        return ResolvedType(self.spec["element"], self.module)


@dataclass(frozen=True)
class Asn1Component:
    name: str
    typed: ResolvedType
    optional: bool
    automatic_tag: int | None


class Modules:
    def __init__(self, texts: Mapping[str, str]) -> None:
        self.parsed: dict[str, Any] = {}
        self._files: dict[str, tuple[str, str]] = {}
        for file, text in texts.items():
            code, modules = _parse(text, file)
            for name, module in modules.items():
                if name in self.parsed:
                    message = f"{self._files[name][0]} defines this module too."
                    raise invalid_file(Position(file), message, name)
                self.parsed[name] = module
                self._files[name] = file, code

    def words(self) -> list[list[str]]:
        """Return what each module says, without its comments and spacing."""
        return [re.findall(r'"[^"]*"|[\w-]+|\S', code) for _, code in self._files.values()]

    def position(self, module: str, word: str) -> Position:
        """Find the word's definition, or else its first use. asn1tools keeps no positions."""
        file, code = self._files[module]
        name = rf"(?<![\w-]){re.escape(word)}(?![\w-])"
        found = re.search(rf"{name}\s*::=", code) or re.search(name, code)
        return Position(file, code.count("\n", 0, found.start()) + 1 if found else 0)

    def is_quoted_default(self, module: str, text: str) -> bool:
        """asn1tools gives a string and the name of a value alike."""
        spellings = re.findall(rf'\bDEFAULT\s*("?){re.escape(text)}\1(?![\w"-])', self._files[module][1])
        return set(spellings) == {'"'}

    def problem(self, mistake: ModuleError) -> Problem:
        return Problem(self.position(mistake.module, mistake.word), "", str(mistake))

    def definitions(self) -> dict[str, ResolvedType]:
        return {
            f"{module}.{name}": ResolvedType(spec, module)
            for module, content in self.parsed.items()
            for name, spec in content["types"].items()
        }

    def target(self, reference: ResolvedType) -> ResolvedType:
        name = reference.kind
        if _UNSUPPORTED.fullmatch(name) and name not in self.parsed[reference.module]["types"]:
            raise ModuleError(reference.module, name.split()[0], f"The type {name} is not supported.")
        found = self._lookup("types", name, reference.module)
        if "parameters" in found.spec:
            raise ModuleError(found.module, name, f"{name} is a parameterized type, which is not supported.")
        return found

    def resolve(self, typed: ResolvedType) -> ResolvedType:
        seen = set()
        while typed.kind not in BUILT_IN:
            if id(typed.spec) in seen:
                raise ModuleError(typed.module, typed.kind, f"{typed.kind} is defined as itself.")
            seen.add(id(typed.spec))
            typed = self.target(typed)
        return typed

    def integer(self, written: object, typed: ResolvedType) -> int:
        """Resolve a number, a named number of the type, or the name of a value."""
        if re.fullmatch("-?[0-9]+", str(written)):
            return int(str(written))
        resolved = self.resolve(typed)
        if str(written) in (named := resolved.spec.get("named-numbers", {})):
            return self.integer(named[written], resolved)
        value = self._lookup("values", str(written), typed.module)
        return self.integer(value.spec["value"], value)

    def components(self, record: ResolvedType) -> list[Asn1Component]:
        members = list(self._members(record))
        for name, times in Counter(typed.spec["name"] for typed, _ in members).items():
            if times > 1:
                raise ModuleError(record.module, name, f"Two members are called {name}. Rename one of them.")
        is_automatic = self.parsed[record.module].get("tags") == "AUTOMATIC" and not any(
            "tag" in spec for spec, _ in _flattened(record.spec["members"])
        )
        # Additions are numbered after the whole root, so that adding one changes no tag.
        order = sorted(range(len(members)), key=lambda place: members[place][1])
        numbers = {place: number for number, place in enumerate(order) if is_automatic}
        return [
            Asn1Component(
                typed.spec["name"],
                typed,
                is_addition or typed.spec.get("optional", False) or "default" in typed.spec,
                numbers.get(place),
            )
            for place, (typed, is_addition) in enumerate(members)
        ]

    def _members(self, record: ResolvedType) -> Iterator[tuple[ResolvedType, bool]]:
        for spec, is_addition in _flattened(record.spec["members"]):
            if "components-of" not in spec:
                yield ResolvedType(spec, record.module), is_addition
                continue
            other = self.resolve(ResolvedType({"type": spec["components-of"]}, record.module))
            if other.kind != record.kind:
                raise ModuleError(record.module, "COMPONENTS", f"COMPONENTS OF needs a {record.kind} here.")
            yield from ((typed, is_addition) for typed, added in self._members(other) if not added)

    def _lookup(self, section: str, name: str, module: str) -> ResolvedType:
        content = self.parsed[module]
        if name in content[section]:
            return ResolvedType(content[section][name], module)
        for source, names in content["imports"].items():
            if name in names and source in self.parsed:
                return self._lookup(section, name, source)
            if name in names:
                advice = "List every module's file under 'asn1' in a YAML format file."
                raise ModuleError(
                    module, source, f"{name} comes from the module {source}, which is missing. {advice}"
                )
        raise ModuleError(module, name, f"'{name}' is not defined.{suggestion(name, content[section])}")


def _flattened(members: list[Any]) -> Iterator[tuple[dict[str, Any], bool]]:
    """Yield each member, and whether it is an extension addition."""
    is_addition = False
    for member in members:
        if member is None:
            is_addition = not is_addition
        else:
            yield from ((each, is_addition) for each in (member if isinstance(member, list) else [member]))


def _parse(text: str, file: str) -> tuple[str, dict[str, Any]]:
    """Return the text that was parsed, and its modules."""
    import asn1tools

    try:
        code = _prepared(text)
        return code, dict(asn1tools.parse_string(code))
    except asn1tools.parser.ParseSyntaxException as error:
        position = Position(file, error.lineno, error.column)
        raise invalid_file(position, "This comment is never closed.") from None
    except asn1tools.ParseError as error:
        place = re.search(r"line (\d+), column (\d+)", str(error))
        position = Position(file, *map(int, place.groups())) if place else Position(file)
        message = f"This is not valid ASN.1. {str(error).rpartition(chr(39) + ': ')[2][:200]}"
        raise invalid_file(position, message) from None
    except Exception as error:  # Its conversion of what it has parsed fails in many ways.
        message = (
            f"asn1tools cannot read this module ({error}). If a DEFAULT names a number, give the number."
        )
        raise invalid_file(Position(file), message) from None
