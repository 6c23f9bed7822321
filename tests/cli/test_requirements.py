"""`doctor --requirements` lists what a NiFi host needs, with no NiFi and no secrets."""

import json
import subprocess
import sys

import pytest
import yaml
from click.testing import CliRunner

from dcnios.cli.main import cli
from tests.support.examples import EXAMPLES

INBOX = {"name": "in", "input": "/in"}


@pytest.fixture
def listed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def listed(sources, destinations, *options):
        (source,), (destination,) = (next(iter(side.values())) for side in (sources, destinations))
        nifi = {"endpoint": "https://nifi.invalid", "Source": sources, "Destination": destinations}
        nifi["connection"] = [{"from": source["name"], "to": destination["name"]}]
        (tmp_path / "workflow.yaml").write_text(yaml.safe_dump({"nifi": nifi}))
        result = CliRunner().invoke(cli, ["doctor", "--requirements", *options], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return listed


def packages(text):
    return [line.partition(" #")[0] for line in text.splitlines() if not line.startswith("#")]


def table(url):
    return {"SQL": [{"name": "load", "url": url, "password": "${env:NOT_SET}", "statement": "SELECT 1"}]}


def test_pip_reads_the_packages_of_formats_servers_and_databases(listed, tmp_path):
    partner = {"name": "partner", "host": "h", "user": "u", "password": "${env:NOT_SET}", "input": "/in"}
    partner["host_key"] = "SHA256:" + "A" * 43
    partner["alterations"] = [{"action": "Parse", "format": "parquet"}]
    text = listed({"SFTP": [partner]}, table("postgresql://u@localhost/shop"))
    assert packages(text) == ["paramiko>=3.5,<6", "psycopg[binary]", "pyarrow", "SQLAlchemy>=2.0"]
    assert "# Python 3.9 or later, as 'python3'.\n" in text
    assert "pyarrow # For 'partner'.\n" in text
    (tmp_path / "needs.txt").write_text(text)
    pip = [sys.executable, "-m", "pip", "install", "--dry-run", "--no-index", "--no-deps", "-r", "needs.txt"]
    assert subprocess.check_output(pip, text=True).count("Requirement already satisfied") == 4


def test_bundles_are_given_for_each_major_version(listed):
    kafka = {"name": "topic", "bootstrap_servers": "k:9092", "topic": "t", "security_protocol": "PLAINTEXT"}
    needs = json.loads(listed({"File": [INBOX]}, {"Kafka": [kafka]}, "--json"))
    assert needs["bundles"] == {
        "1": ["nifi-kafka-2-6-nar"],
        "2": ["nifi-kafka-3-service-nar", "nifi-kafka-nar"],
    }
    assert needs["packages"] == {}


def test_a_user_s_processor_names_its_bundle(listed):
    step = {"action": "Processor", "type": "JoltTransformJSON"}
    text = listed({"File": [INBOX | {"alterations": [step]}]}, {"File": [{"name": "out", "output": "/out"}]})
    assert "# Bundles on NiFi 2: nifi-standard-nar, nifi-update-attribute-nar, nifi-jolt-nar.\n" in text


def test_pip_is_never_given_a_guessed_name(listed, tmp_path):
    (tmp_path / "s.py").write_text("import yaml, not_known\ndef process(record): return record\n")
    steps = [{"action": "Parse", "format": "csv"}, {"action": "Script", "file": "s.py"}]
    text = listed({"File": [INBOX | {"alterations": steps}]}, table("oracle://u@localhost/shop"))
    assert packages(text) == ["PyYAML", "SQLAlchemy>=2.0"]
    assert "# The package that provides 'not_known', for 'in'." in text
    assert "# The package that provides 'oracle', for 'load'." in text


def test_the_driver_of_a_secret_address_is_left_open(listed):
    text = listed({"File": [INBOX]}, table("${env:NOT_SET}"))
    assert packages(text) == ["SQLAlchemy>=2.0"]
    assert "# The package that provides 'the database driver', for 'load'." in text


def test_a_program_is_a_comment(listed):
    text = listed({"File": [INBOX]}, {"Command": [{"name": "sort", "command": ["jq", "."]}]})
    assert packages(text) == []
    assert "# The program 'jq', for 'sort'.\n" in text


def test_an_element_that_lacks_a_value_is_named(listed):
    text = listed({"File": [INBOX]}, {"Command": [{"name": "sort", "command": ["${env:NOT_SET}"]}]})
    assert "# Further bundles may be needed for 'sort'." in text


@pytest.mark.parametrize("name", EXAMPLES)
def test_no_example_needs_its_secrets(name):
    result = CliRunner().invoke(cli, ["doctor", "--requirements", "-f", str(EXAMPLES[name])])
    assert (result.exit_code, result.exception) == (0, None), result.output
    assert "# Bundles on NiFi 2: nifi-standard-nar" in result.stdout
