"""`pack`, and reading the zips that it makes or that only look like them."""

import os
import random
import re
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest

from dcnios.errors import DcniosError, InvalidFile
from dcnios.flow.target import Target
from dcnios.testing.cases import load_with_cases
from dcnios.workflow.build import outline_of
from dcnios.workflow.load import LoadRequest
from dcnios.workflow.package.archive import MANIFEST, manifest, places_of
from dcnios.workflow.package.pack import pack
from tests.support.examples import EXAMPLES, load_example
from tests.support.project import ROOT, run_cli, until
from tests.workflow.support import rendered, value_at, write_files

SECRET = "zq7x"
ZIP = Path("w.zip")
LOCAL = "nifi:\n  endpoint: local\n"
SMALL = {MANIFEST: manifest("w.yaml"), "w.yaml": LOCAL + "  Source: {File: [{name: a, input: in}]}\n"}
PROJECT = {
    "team/common.yaml": """
formats: {bank: ../bank-in.conf}
values: {Site: {file: site.csv}, Vault: {file: vault.json}, Unused: {file: unused.csv}}
assets: {inbox: {input: in}}
""",
    "team/site.csv": "service\nscore\n",
    "team/vault.json": f'{{"user": "ada", "password": "{SECRET}"}}',
    "orders/w.yaml": """
name: orders
include: ../team/common.yaml
environments: {test: {script: test.py}, prod: {script: ../orders/prod.py}}
nifi:
  endpoint: local
  certificate: me.pem
  key: me.key
  Source:
    File:
      - name: drop
        extends: inbox
        alterations: [{action: Parse, format: bank}, {action: Script, file: "${param:script}"}]
  Workflow: [{name: call, file: sub/call.yaml, parameters: {token: "${file:token.txt}"}}]
  Destination:
    HTTP:
      - name: post
        url: http://${file:path.txt}/${value:Site.service}
        user: ${value:Vault.user}
        password: ${value:Vault.password}
        headers: {Accept: text/plain, X-Token: "Bearer ${env:UNSET}"}
  connection: [{from: drop, to: call}, {from: drop, to: post}]
tests: [{name: t, input: {file: tests/in.txt}}]
""",
    "orders/sub/call.yaml": """
nifi:
  OSCAR: [{name: o, endpoint: "http://o", service: s, token: "${param:token}"}]
  connection: [{from: input, to: o}]
""",
    **{f"orders/{name}.py": "def process(record):\n    return record\n" for name in ("test", "prod")},
    **{f"orders/{name}": SECRET for name in ("token.txt", "me.pem", "me.key")},
    "orders/path.txt": "files",
    "orders/tests/in.txt": "H;a\nT;0\n",
    "orders/stray.txt": "",
}


@pytest.fixture(autouse=True)
def scratch(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("scratch")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert list(folder.glob("dcnios-*")) == []


def packed(file, environment=None):
    return pack(LoadRequest(Path(file), environment), lambda request: load_with_cases(request)[0])


def loaded(file, environment=None):
    with places_of(Path(file)) as places:
        return load_with_cases(LoadRequest(Path(file), environment, places=places))[0]


def write_zip(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(ZIP, "w", method, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_gives_the_same_flow_from_its_zip_alone(name, monkeypatch):
    shutil.copytree(ROOT / "examples", "examples")
    file = Path("examples", name, "workflow.yaml")
    content, before = packed(file).content, load_example(file, monkeypatch)
    shutil.rmtree("examples")
    write_files({file.with_suffix(".zip"): content})
    after = loaded(file.with_suffix(".zip"))
    assert (rendered(after), outline_of(after, Target())) == (rendered(before), outline_of(before, Target()))


def test_all_environments_files_go_in_and_secrets_stay_out():
    write_files(PROJECT)
    result = packed("orders/w.yaml")
    assert list(result.files) == [
        "bank-in.conf",
        *(f"orders/{name}" for name in ("path.txt", "prod.py", "sub/call.yaml", "test.py", "tests/in.txt")),
        *("orders/w.yaml", "team/common.yaml", "team/site.csv"),
    ]
    assert sorted(path.name for path in result.left_out) == ["me.key", "me.pem", "token.txt", "vault.json"]
    assert SECRET.encode() not in result.content
    assert "orders/prod.py" not in packed("orders/w.yaml", "test").files


def test_a_copy_of_the_project_gives_the_same_zip(tmp_path):
    write_files(PROJECT)
    result = packed("orders/w.yaml")
    shutil.copytree(tmp_path, "copy", ignore=shutil.ignore_patterns("copy"), copy_function=shutil.copyfile)
    assert packed("copy/orders/w.yaml").content == result.content


def test_a_zip_finds_its_secrets_beside_it(tmp_path, monkeypatch):
    write_files(PROJECT)
    result = packed("orders/w.yaml")
    monkeypatch.setenv("UNSET", "t")
    beside = {f"site/{name}": "other" for name in ("a/token.txt", "a/me.pem", "a/me.key", "a/path.txt")}
    write_files({**beside, "site/a/w.zip": result.content})
    write_files({"site/team/vault.json": '{"user": "bob", "password": "theirs"}'})
    workflow = loaded("site/a/w.zip", "prod")
    assert value_at(workflow, "call/o", "token") == "other"
    assert value_at(workflow, "post", "password") == "theirs"
    assert value_at(workflow, "post", "url") == "http://files/score"
    assert value_at(workflow, "drop", "input") == str(tmp_path / "site/team/in")
    os.remove("site/a/token.txt")
    with pytest.raises(InvalidFile, match=r"^site/a/w.zip/orders/sub/call.yaml:3:\d+: error: token: "):
        loaded("site/a/w.zip", "prod")


def test_a_file_that_one_environment_lacks_is_a_mistake():
    write_files(PROJECT)
    os.remove("orders/prod.py")
    with pytest.raises(InvalidFile, match=r"no file .*prod.py. \(With -e prod.\)$"):
        packed("orders/w.yaml")
    os.remove("orders/path.txt")
    with pytest.raises(InvalidFile, match=r"w.yaml:18:14: error: There is no file .*path.txt"):
        packed("orders/w.yaml", "test")


def test_private_keys_and_absolute_paths_stay_out(tmp_path):
    write_files({"a.txt": "-----BEGIN OPENSSH PRIVATE KEY-----", "b.txt": "b"})
    variables = f"{{a: '${{file:a.txt}}', b: '${{file:{tmp_path}/b.txt}}'}}"
    write_files({"w.yaml": f"{LOCAL}  generic: [{{name: g, file: sign.json, variables: {variables}}}]"})
    result = packed("w.yaml")
    assert (list(result.files), len(result.left_out)) == (["sign.json", "w.yaml"], 2)


def test_a_program_and_values_with_a_password_stay_out_but_a_sql_script_goes_in():
    write_files(
        {"run.sh": "", "job.py": "", "v.csv": f"Host,DB Password\nh,{SECRET}\n", "load.sql": "DELETE FROM t"}
    )
    elements = "Command: [{name: c, command: [./run.sh, job.py, '${value:V.Host}']}], "
    elements += "SQL: [{name: s, url: 'postgresql://h/d', script: load.sql}]"
    write_files({"w.yaml": f"values: {{V: {{file: v.csv}}}}\n{LOCAL}  Destination: {{{elements}}}"})
    result = packed("w.yaml")
    assert list(result.files) == ["load.sql", "w.yaml"]
    assert [path.name for path in result.left_out] == ["v.csv", "run.sh", "job.py"]


def oscar(token, above=""):
    return f"{above}{LOCAL}  OSCAR: [{{name: o, endpoint: 'http://o', service: s, token: '{token}'}}]\n"


def destination(kind, keys, above=""):
    return f"{above}{LOCAL}  Destination:\n    {kind}: [{{name: d, {keys}}}]\n"


@pytest.mark.parametrize(
    ("line", "text"),
    [
        (3, oscar("S")),
        (3, oscar("${env:HOME:-S}")),
        (3, oscar("${param:p:-S}")),
        (1, oscar("${param:p}", "parameters: {q: S,\n  p: 'a${param:q}'}\n")),
        (2, oscar("${param:p}", "parameters: {p: '${env:T}'}\nenvironments: {prod: {p: S}}\n")),
        (1, oscar("${env:T}", "assets: {unused: {password: S}}\n")),
        (1, oscar("${env:T}", "parameters: {unused: 'postgresql://u:S@h/d'}\n")),
        (1, oscar("${env:T}", "values: {V: {url: 'postgresql://h/d', password: S, query: SELECT 1}}\n")),
        (3, f"{LOCAL}  token: S\n  Source: {{File: [{{name: a, input: in}}]}}"),
        (4, destination("HTTP", "url: 'http://h/?sig=S'")),
        (4, destination("HTTP", "secret_url: 'http://h/S'")),
        (None, destination("HTTP", "url: 'http://h/?sig=${env:P}'")),
        (4, destination("HTTP", "url: 'http://h', headers: {X-Api-Key: S}")),
        (4, destination("SQL", "url: 'postgresql://u:S@${env:H}/d', statement: x")),
        (4, destination("SQL", "url: 'postgresql://u:S/S@h/d', statement: x")),
        (1, destination("SQL", "url: 'postgresql://u:${param:p}@h/d', statement: x", "parameters: {p: S}\n")),
        (3, f"{LOCAL}  generic: [{{name: g, file: sign.json, variables: {{a: '${{env:A}}', pwd: S}}}}]"),
        (None, oscar("${env:T}")),
        (None, oscar("${param:given_later}")),
        (None, destination("SQL", "url: 'postgresql://u:${env:P}@h/d', statement: x")),
        (None, destination("SQL", "url: 'postgresql://u@h:5432/d', statement: x")),
        (None, destination("HTTP", "url: 'http://h', headers: {Accept: a, X-Key: '${attr:uuid}'}")),
    ],
)
def test_a_typed_secret_is_refused_by_its_line(line, text):
    write_files({"w.yaml": re.sub(r"\bS\b", SECRET, text)})
    if line is None:
        assert list(packed("w.yaml").files) == ["w.yaml"]
        return
    with pytest.raises(InvalidFile, match="would hold this secret") as raised:
        packed("w.yaml")
    assert [problem.position.line for problem in raised.value.problems] == [line]
    assert SECRET not in str(raised.value)


def link(name):
    entry = zipfile.ZipInfo(name)
    entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    return entry


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"../escaped": ""}, "not a plain path"),
        ({"a/../../escaped": ""}, "not a plain path"),
        ({"..\\escaped": ""}, "not a plain path"),
        ({"C:escaped": ""}, "not a plain path"),
        ({link("link"): "w.yaml"}, "is a link"),
        ({"W.YAML": ""}, "twice"),
        ({"w.yaml/inner": ""}, "Cannot unpack"),
        ({str(number): "" for number in range(2000)}, "up to 2,000 files"),
        ({MANIFEST: "[]"}, "Make it with"),
        ({MANIFEST: manifest("../w.yaml")}, "Make it with"),
        ({MANIFEST: '{"format": 2}'}, "later version"),
        ({"w.yaml": "include: ../../w.yaml"}, "There is no file"),
    ],
    ids=range(12),
)
def test_an_unsound_zip_is_refused(more, message):
    write_zip(SMALL | more)
    with pytest.raises(DcniosError, match=message):
        loaded(ZIP)


def test_an_absolute_name_is_refused(tmp_path):
    write_zip(SMALL | {str(tmp_path / "escaped"): ""})
    with pytest.raises(DcniosError, match="not a plain path"):
        loaded(ZIP)


def test_a_bomb_is_refused_whatever_size_it_claims():
    size = 65 << 20
    write_zip(SMALL | {"bomb": bytes(size)})
    with pytest.raises(DcniosError, match="up to 64 MB"):
        loaded(ZIP)
    ZIP.write_bytes(ZIP.read_bytes().replace(size.to_bytes(4, "little"), (9).to_bytes(4, "little")))
    with pytest.raises(DcniosError, match="damaged"):
        loaded(ZIP)


def test_a_damaged_zip_gives_a_message_or_the_same_files():
    write_zip(SMALL)
    whole, chance = ZIP.read_bytes(), random.Random(8)
    for _ in range(500):
        content = bytearray(whole[: chance.choice([len(whole)] * 9 + [chance.randrange(4, len(whole))])])
        content[chance.randrange(3, len(content))] = chance.choice([0, 255, chance.randrange(256)])
        ZIP.write_bytes(content)
        with suppress(DcniosError), places_of(ZIP) as places:
            file, _ = places.workflow(ZIP)
            assert file == ZIP or file.read_text() == SMALL["w.yaml"]


def test_the_commands(tmp_path, scratch):
    write_files({"w.yaml": SMALL["w.yaml"] + "tests: [{name: t, input: {file: in.txt}}]", "in.txt": "a"})
    file, output = tmp_path / "w.yaml", tmp_path / ZIP
    assert run_cli("pack", "-f", file).stdout == f"Packed 2 files into {output}:\n  in.txt\n  w.yaml\n"
    assert "not an earlier zip" in run_cli("pack", "-f", file, "-o", file, status=1).stderr
    os.remove("in.txt")
    content = output.read_bytes()
    run_cli("pack", "-f", output)
    assert output.read_bytes() == content
    assert "1 of 1 passed" in run_cli("test", "-f", output).stdout

    command = [sys.executable, ROOT / "dcnios-cli.py", "test", "-f", ZIP, "--element", "a", "--input", "-"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, env=os.environ | {"TMPDIR": str(scratch)}
    ) as waiting:
        until(lambda: list(scratch.glob("*/w.yaml")))
        waiting.terminate()
        assert waiting.wait() == -signal.SIGTERM
