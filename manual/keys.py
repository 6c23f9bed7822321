"""This module prints tables of keys. A group of keys that several kinds share is printed once, and linked."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from dcnios.compiler.format_options import formats_schema
from dcnios.compiler.named_formats import codec_class
from dcnios.kinds import own_kinds
from dcnios.workflow.fields import Choice, Field, Section, Table
from dcnios.workflow.model import Kind, Role
from manual.markdown import anchor, code, table

Row = tuple[str, str, str]
_HEADER = ("Key", "Default", "Meaning")


class SharedKeys(NamedTuple):
    title: str
    fields: Sequence[Field]

    def is_in(self, fields: Sequence[Field]) -> bool:
        """A kind that changes one of the keys prints them all itself."""
        return set(_rows(self.fields)) <= set(_rows(fields))

    def kinds(self) -> list[Kind]:
        return [kind for kind in own_kinds() if self.is_in(kind.fields)]


@cache
def shared_keys() -> list[SharedKeys]:
    sources = {kind.name: kind for kind in own_kinds() if kind.role is Role.SOURCE}

    def shared(title: str, source: str, names: str) -> SharedKeys:
        by_name = {field.name: field for field in sources[source].fields}
        return SharedKeys(title, [by_name[name] for name in names.split() or by_name])

    return [
        shared("TLS", "HTTP", "ssl_context"),
        shared("OAuth 2", "HTTPPoll", "oauth2"),
        shared(
            "AWS login",
            "SQS",
            "AWS_DEFAULT_REGION endpoint AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY credentials",
        ),
        shared(
            "Kafka connection",
            "Kafka",
            "bootstrap_servers security_protocol sasl_mechanism sasl_username sasl_password",
        ),
        shared("SFTP login", "SFTP", "host port user password key key_password host_key known_hosts"),
        shared("NiFi processor", "Processor", ""),
    ]


def key_table(fields: Sequence[Field]) -> str:
    return table(_HEADER, _rows(fields))


def kind_table(kind: Kind) -> str:
    groups = [group for group in shared_keys() if group.is_in(kind.fields)]
    linked = {field.name for group in groups for field in group.fields}
    rows = list(_rows([field for field in kind.fields if field.name not in linked]))
    for group in groups:
        link = f"See [{group.title}](reference/shared-keys.md#{anchor(group.title)})."
        required = code(*(field.name for field in group.fields if field.required))
        names = code(*(field.name for field in group.fields))
        rows.append((names, "", f"{link} Required: {required}." if required else link))
    return table(_HEADER, rows)


def option_table(format_name: str) -> str:
    codec = codec_class(format_name)
    options = formats_schema()["properties"][format_name]["properties"]
    rows = [
        (code(name), _shown(getattr(codec, name, None)), each["description"])
        for name, each in options.items()
    ]
    return table(_HEADER, rows)


def _rows(fields: Sequence[Field], prefix: str = "") -> Iterator[Row]:
    for field in fields:
        value = field.each if isinstance(field, Table) else field
        notes = [field.doc]
        notes += [f"One of {code(*field.choices)}."] if isinstance(field, Choice) else []
        notes += [f"Also written {code(*field.aliases)}."] if field.aliases else []
        notes += ["*Secret.*"] * value.secret + ["*Per message.*"] * value.per_message
        default = _shown(field.default) or ("required" if field.required else "")
        yield code(prefix + field.name), default, " ".join(notes)
        if isinstance(field, Section):
            yield from _rows(field.fields, f"{prefix}{field.name}.")


def _shown(default: Any) -> str:
    if default in (None, (), {}, "") or callable(default):
        return ""
    return code(str(default).lower() if isinstance(default, bool) else str(default))
