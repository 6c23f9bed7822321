"""The `describe` command searches our kinds and NiFi's types, and explains one of them."""

import re
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import asdict

import click

from dcnios.cli.common import json_option
from dcnios.cli.deployments import NifiScope, optional_scope_options
from dcnios.cli.output import notify, print_json, printable, table
from dcnios.operate.describing import Description, Entry, Library, Setting

_SUMMARY_WIDTH = 90
_NO_NIFI = "For NiFi's own types, give -f, --host or --profile, or run `dcnios-cli local up`."


@click.command()
@click.argument("words", metavar="[NAME]", nargs=-1)
@optional_scope_options
@json_option
def describe(scope: Callable[[], NifiScope | None], words: tuple[str, ...], as_json: bool) -> None:
    """Explain or find a kind, processor or service.

    NAME is a kind of DCNiOS, such as Kafka, or a processor or controller service of NiFi. Any other words are
    searched for.
    """
    name = " ".join(words)
    library = Library(lambda: (found.nifi, found.is_local) if (found := scope()) else None, notify)
    descriptions = library.explain(name) if name else []
    matches = [] if descriptions else library.search(name)
    if as_json:
        print_json({"descriptions": list(map(asdict, descriptions)), "matches": list(map(asdict, matches))})
    elif descriptions:
        click.echo(printable("\n\n\n".join("\n".join(_lines(each)) for each in descriptions)))
    elif matches:
        click.echo(table(("Name", "Is", "Does"), map(_row, matches)))
    if not descriptions and not matches:
        notify(library.not_found(name))
    if not descriptions and not library.has_nifi:
        notify(_NO_NIFI)
    sys.exit(0 if descriptions or matches else 1)


def _row(entry: Entry) -> tuple[str, str, str]:
    return entry.name, entry.sort, textwrap.shorten(entry.summary, _SUMMARY_WIDTH, placeholder=" …")


def _lines(description: Description) -> Iterator[str]:
    yield f"{description.name} ({description.sort})"
    yield from filter(None, [description.origin])
    for paragraph in description.text.split("\n\n"):
        yield ""
        yield from (_wrapped(item, 0) for item in re.split(r"\n(?=- )", paragraph))
    if description.properties:
        yield from ("", "Properties:")
    for each in description.properties:
        yield _wrapped(f"{each.name}{_facts(each)}", 2)
        yield from [_wrapped(each.description, 6)] * bool(each.description)
        yield from [_wrapped(f"One of: {', '.join(each.choices)}.", 6)] * bool(each.choices)
    if description.relationships:
        yield from ("", "Relationships:")
    for relationship in description.relationships:
        yield _wrapped(f"{relationship.name} ({relationship.fate})", 2)
        yield from [_wrapped(relationship.description, 6)] * bool(relationship.description)
    yield from ("", description.snippet)


def _facts(setting: Setting) -> str:
    facts = ["required"] * setting.required + ["secret"] * setting.secret
    facts += ["expression language"] * setting.expressions + ["a service"] * bool(setting.service)
    facts += [f"key: {setting.key}"] * (setting.key != setting.name)
    facts += [f"default: {setting.default}"] * bool(setting.default)
    return f" ({'; '.join(facts)})" if facts else ""


def _wrapped(text: str, indent: int) -> str:
    width = min(shutil.get_terminal_size().columns, 110)
    return textwrap.fill(
        " ".join(text.split()), width, initial_indent=" " * indent, subsequent_indent=" " * indent
    )
