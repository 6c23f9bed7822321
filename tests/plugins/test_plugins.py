"""Plug-ins, as the commands that need no NiFi meet them."""

import importlib
import json
import sys

import jsonschema
import pytest
import yaml

from dcnios.errors import DcniosError
from dcnios.flow import bundler
from dcnios.flow.text import Secret
from tests.plugins.support import EXAMPLE_ENTRIES, cli, install
from tests.sidecar.support import message, run_batch
from tests.support.examples import PLUGIN
from tests.support.project import BANK

WORKFLOW = (PLUGIN / "workflow.yaml").read_text(encoding="utf-8")
KINDS = """
from dcnios.plugin import AlterationKind, Settings, setting
from . import jobs

class ShoutSettings(Settings):
    end = setting.text("It is added.").default("")

class Shout(AlterationKind[ShoutSettings]):
    name = "Shout"
    components = {}
    def describe(self, settings): return "Shouts."
    def build(self, settings, group): group.sidecar("Shout", jobs.shout, {"end": settings.end})

class Merge(Shout):
    name = "Merge"
"""
JOBS = """
from dcnios.plugin import reveal
from .text import loud

def shout(message, outputs, settings):
    with outputs.open({}) as write:
        write(loud(message.read(100)) + settings["end"].encode())

def leak(message, outputs, settings):
    raise {b"down": ConnectionError, b"bad": KeyError}[message.read(9)](reveal("key"))
"""
ACME = {
    "acme/__init__.py": "",
    "acme/kinds.py": KINDS,
    "acme/jobs.py": JOBS,
    "acme/text.py": "loud = bytes.upper",
}


def with_alteration(folder, alteration, **more):
    source = {"name": "in", "input": "in", "alterations": [alteration]}
    nifi = {"endpoint": "local", "Source": {"File": [source]}, "connection": [{"from": "in", "to": "out"}]}
    nifi["Destination"] = {"File": [{"name": "out", "output": "out"}]}
    (folder / "w.yaml").write_text(yaml.safe_dump({"nifi": nifi, **more}))
    return "w.yaml"


@pytest.fixture
def example(tmp_path):
    install(tmp_path, "example", EXAMPLE_ENTRIES)
    return tmp_path


@pytest.fixture
def jobs(tmp_path, monkeypatch):
    """Give a function that imports the jobs of a package with these further files."""
    monkeypatch.syspath_prepend(tmp_path)

    def imported(**files):
        install(tmp_path, "acme", {}, ACME | {f"acme/{name}.py": text for name, text in files.items()})
        importlib.invalidate_caches()
        return importlib.import_module("acme.jobs")

    yield imported
    bundler._plugin_sources.cache_clear()
    for name in [name for name in sys.modules if name.partition(".")[0] == "acme"]:
        del sys.modules[name]


def test_the_example_passes_its_tests(example):
    assert "2 of 2 passed." in cli(example, "test", "-f", PLUGIN / "workflow.yaml")


def test_its_keys_are_validated_and_are_in_the_schema(example):
    wrong = WORKFLOW.replace("database:", "databse:")
    (example / "w.yaml").write_text(wrong, encoding="utf-8")
    assert "Outbox has no such key. Did you mean 'database'?" in cli(
        example, "validate", "-f", "w.yaml", status=1
    )
    schema = jsonschema.Draft7Validator(json.loads(cli(example, "schema")))
    assert [schema.is_valid(yaml.safe_load(text)) for text in (WORKFLOW, wrong)] == [True, False]


def test_a_format_takes_options_from_a_format_file(example):
    (example / "log").write_bytes(b'\xef\xbb\xbfa="x \\"y\\"" late\r\n\r\n')
    (example / "f.yaml").write_text("logfmt: {bare_value: 'yes'}")
    assert (
        cli(example, "format", "parse", "f.yaml", "log")
        == '{"Log":{"LOGFMT":{"a":"x \\"y\\"","late":"yes"}}}\n'
    )
    (example / "f.yaml").write_text("logfmt: {bare_valu: 1}")
    assert "Did you mean 'bare_value'?" in cli(example, "format", "parse", "f.yaml", "log", status=1)


def test_an_exception_in_a_codec_names_its_plugin_and_line(tmp_path):
    codec = (
        "from dcnios.plugin import Codec\n"
        "from dataclasses import dataclass\n"
        "@dataclass(frozen=True)\n"
        "class Kv(Codec):\n"
        "    branches = {'Pair.KV': {'*': 'Long'}}\n"
        "    def read(self, read): yield [('Pair', {'KV': {'a': int(read(9).decode())}})]\n"
        "    def write(self, batches, write): return 0\n"
    )
    install(tmp_path, "kv", {"dcnios.formats": {"kv": "kv:Kv"}}, {"kv.py": codec})
    (tmp_path / "input").write_text("x")
    said = cli(tmp_path, "format", "parse", "kv", "input", status=1)
    assert "The plug-in 'kv' failed in kv.py line 6: ValueError: invalid literal" in said


def test_the_test_command_runs_an_alteration(tmp_path):
    install(tmp_path, "acme", {"dcnios.kinds": {"Shout": "acme.kinds:Shout"}}, ACME)
    tests = [{"name": "loud", "input": "hey", "expect": {"out": "HEY!"}}]
    file = with_alteration(tmp_path, {"action": "Shout", "end": "!"}, tests=tests)
    assert "1 of 1 passed." in cli(tmp_path, "test", "-f", file)


def test_broken_plugins_are_named_and_stop_only_the_files_that_use_them(tmp_path):
    kinds = {"Outbox": "broken:Kind", "Shout": "leaving:Kind", "Merge": "acme.kinds:Merge", "Odd": "os:sep"}
    files = {"broken.py": "import not_installed", "leaving.py": "raise SystemExit('No licence.')", **ACME}
    install(tmp_path, "acme", {"dcnios.kinds": kinds, "dcnios.formats": {"logfmt": "broken:Codec"}}, files)
    assert "failed to load" not in cli(tmp_path, "test", "-f", BANK / "workflow.yaml")

    cause = "of acme 1.0 failed to load: ModuleNotFoundError: No module named 'not_installed'"
    assert f"The plug-in 'Outbox' {cause}" in cli(
        tmp_path, "validate", "-f", PLUGIN / "workflow.yaml", status=1
    )
    for alteration, says in [
        ({"action": "Parse", "format": "logfmt"}, f"The plug-in 'logfmt' {cause}"),
        ({"action": "Shout"}, "The plug-in 'Shout' of acme 1.0 failed to load: SystemExit: No licence."),
    ]:
        assert says in cli(tmp_path, "validate", "-f", with_alteration(tmp_path, alteration), status=1)


def test_describe_explains_a_plugin_or_says_why_it_did_not_load(tmp_path):
    bare = "from acme.kinds import *\nclass Bare(AlterationKind):\n name = 'Bare'\n describe = build = print"
    kinds = {"Shout": "acme.kinds:Shout", "Bare": "bare:Bare"}
    install(tmp_path, "acme", {"dcnios.kinds": kinds}, ACME | {"bare.py": bare})
    assert cli(tmp_path, "describe", "Shout").endswith("alterations:\n  - {action: Shout}\n")
    assert "failed to load: Its kind must name its jobs" in cli(tmp_path, "describe", "Bare", status=1)


def test_without_plugins_the_package_metadata_is_not_read(tmp_path, monkeypatch):
    from dcnios.config import entry_points

    install(tmp_path, "other", {"console_scripts": {"other": "other:main"}})
    monkeypatch.setattr(sys, "path", [str(tmp_path), str(tmp_path / "absent")])
    assert not entry_points._is_any_installed.__wrapped__()


def test_a_secret_is_masked_and_the_verdict_stays(jobs):
    secrets = {
        name: each.value for name, each in bundler.secret_environment({"key": Secret("hunter2")}).items()
    }
    answers = run_batch(bundler.environment(jobs().leak, {}, {}) | secrets, message(b"down"), message(b"bad"))
    verdicts = [(each.output, each.reason) for each in answers]
    assert verdicts == [("retry", "ConnectionError: ***"), ("park", "KeyError: '***'")]


def test_a_delivery_is_passed_on_and_its_job_still_reads_all_of_it(jobs):
    variables = bundler.environment(jobs().shout, {"end": "", "pass_on": True}, {})
    assert [each.content for each in run_batch(variables, message(b"hey"))] == [b"hey", b"HEY"]


def test_a_change_to_an_imported_module_changes_the_digest(jobs, tmp_path):
    job = jobs().shout
    before = bundler.environment(job, {}, {})["DCNIOS_DIGEST"]
    (tmp_path / "acme/text.py").write_text("loud = bytes.title")
    bundler._plugin_sources.cache_clear()
    assert bundler.environment(job, {}, {})["DCNIOS_DIGEST"] != before


def test_a_job_that_could_not_start_on_the_host_is_refused(jobs):
    module = jobs(text="loud = None\nfrom dcnios.plugin import SourceKind")
    with pytest.raises(
        DcniosError, match=r"text\.py:2: error: dcnios\.plugin\.SourceKind: This module travels"
    ):
        bundler.environment(module.shout, {}, {})
    with pytest.raises(DcniosError, match="at the top level of its module"):
        bundler.environment(lambda *_: None, {}, {})


def test_a_secret_among_the_plain_settings_is_refused(jobs):
    with pytest.raises(DcniosError, match="cannot hold a Secret"):
        bundler.environment(jobs().shout, {"end": Secret("hunter2")}, {})
