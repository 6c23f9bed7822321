"""How a job travels in the flow, and what its digest depends on."""

import ast
import io
import tokenize
from decimal import Decimal

import pytest

from dcnios.compiler.load import parse_format
from dcnios.flow import bundler
from dcnios.flow.bundler import Embedding
from dcnios.sidecar.codecs.grammar.codec import GrammarCodec
from dcnios.sidecar.codecs.typed_json import JsonMessage, TypedJsonCodec
from dcnios.sidecar.host.code import Code
from dcnios.sidecar.transforms import record_pass
from dcnios.sidecar.types.exact_json import SpelledNumber
from tests.support.project import BANK


def compared_parts(monkeypatch, change):
    original = bundler._source.__wrapped__
    monkeypatch.setattr(bundler, "_source", lambda name: (source := original(name)) and change(source))
    found, _ = bundler.without_program(bundler.environment(record_pass, {}, {}))
    monkeypatch.undo()
    return found


def test_only_code_changes_the_digest(monkeypatch):
    def commented(source):
        return f'# A comment.\n{source}\n\n"""A docstring."""\n'.replace('."""', '!"""')

    before = compared_parts(monkeypatch, str)
    assert compared_parts(monkeypatch, commented) == before
    changed = compared_parts(monkeypatch, lambda source: source.replace("= 1000", "= 1001"))
    assert changed["DCNIOS_DIGEST"] != before["DCNIOS_DIGEST"]


def test_all_of_the_sidecars_code_counts():
    def code(source, skipped=()):
        tokens = tokenize.generate_tokens(io.StringIO(source).readline)
        kept = (each for each in tokens if each.type != tokenize.COMMENT and each.start[0] not in skipped)
        return "".join("".join(each.string.split()) for each in kept)

    for path in bundler.FOLDER.rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        statements = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Expr))
        docstrings = {each.lineno for each in statements if isinstance(getattr(each.value, "value", 0), str)}
        assert code(bundler.without_comments(source)) == code(source, docstrings), path


def test_objects_arrive_as_they_were():
    hostile = "'\"\\\n\ud800 é"
    settings = {
        "codec": TypedJsonCodec({hostile: ("array", None)}, [JsonMessage(("A",), hostile, [])]),
        "others": (
            GrammarCodec(Code("x = 1")),
            Decimal("1.50"),
            SpelledNumber("1e5"),
            b"\xff",
            frozenset([1]),
        ),
    }
    arrived = Code(Embedding(settings).source).load().SETTINGS
    assert arrived == settings
    assert (str(arrived["others"][1]), arrived["others"][2].text) == ("1.50", "1e5")


@pytest.mark.parametrize(("old", "new", "is_same"), [("\n", " // note\n\n", True), ('";"', '"|"', False)])
def test_a_grammars_identity_is_its_keys_and_values(old, new, is_same):
    text = (BANK / "bank-in.conf").read_text(encoding="utf-8")
    before, after = (parse_format(each, "g.conf").fingerprint for each in (text, text.replace(old, new)))
    assert (before == after) is is_same
