"""The README, the tutorial and the how-to pages are followed from their own text, each on one NiFi."""

import json
import os

import pytest
import yaml

from dcnios.local.ports import free_port
from tests.support.dcache import DCache
from tests.support.manual import Unused, blocks, follow, read, steps
from tests.support.project import ROOT

PAGES = ["start/tutorial.md", *(f"how-to/{page.name}" for page in sorted(ROOT.glob("docs/how-to/*.md")))]
# These pages work on any NiFi, once they have its address and absolute paths. The rest need the private one.
ON_ANY_NIFI = {
    "how-to/dcache-to-oscar.md",
    "how-to/deploy-from-ci.md",
    "how-to/move-from-the-original.md",
    "how-to/run-jobs.md",
}
UPLOADING = {"how-to/dcache-to-oscar.md", "how-to/move-from-the-original.md"}


@pytest.fixture
def dcache():
    server = DCache()
    server.mkdir("/lab/in")
    yield server.up()
    server.down()


def login_keys(engine):
    return "\n  ".join(f"{key}: {json.dumps(value)}" for key, value in engine.login.items())


def on_another_nifi(engine, folder):
    """Return the changes that a reader makes for a NiFi that is not the private one."""
    return {
        "endpoint: local": login_keys(engine),
        "endpoint: ${param:nifi}\n  user: ${param:user}": login_keys(engine),
        ": ./": f": {folder}/",
        "$ dcnios-cli local up\n": "",
    }


@pytest.mark.parametrize("page", PAGES)
def test_every_block_is_saved_or_run(page):
    assert [step.text for step in steps(read(page)) if isinstance(step, Unused)] == []


@pytest.mark.parametrize(
    "block", ["```sh\nls\n```\n", "```console\nls\n```\n", "1. Run:\n   ```console\n   $ ls\n   ```\n"]
)
def test_a_block_that_would_not_be_run_is_noticed(block):
    assert {type(step) for step in steps(block)} == {Unused}


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=pytest.mark.mainly_on("1.18.0" if page in ON_ANY_NIFI else "2.3.0"))
        for page in ["../README.md", *PAGES]
    ],
)
def test_a_reader_can_follow(page, engine, dcache, oscar, web, tmp_path):
    (folder := tmp_path / "empty").mkdir()
    packages = str(tmp_path / "packages")
    own_values = {
        "endpoint: https://nifi.example.org\n  user: deployer\n  password: your NiFi password": login_keys(
            engine
        ),
        "https://dcache.example.org:3880/api/v1": dcache.url,
        "your password": dcache.passwords["ada"],
        "https://oscar.example.org": oscar.up().url,
        "your token": oscar.token,
        "8099": str(free_port()),
        "$ pip install": f"$ pip install --target {packages}",
    }
    variables = {"PYTHONPATH": os.pathsep.join([str(ROOT), packages])}
    if engine.server and engine.version >= (2,):
        # With the scripting bundle fetched, the tests that follow would miss the other host.
        web.answer = lambda request: 404
        variables |= {"DCNIOS_HOME": str(engine.server.local.home.root), "DCNIOS_MAVEN_MIRROR": web.up().url}
    elif page in ON_ANY_NIFI:
        own_values |= on_another_nifi(engine, folder)
    else:
        pytest.skip("needs the private NiFi")
    uploads = {"dcnios-cli audit": lambda: dcache.upload("/lab/in/scan-7.tif")} if page in UPLOADING else {}

    follow(page, folder, own_values, uploads, **variables)

    assert [json.loads(event)["event"]["name"] for event in oscar.events] == ["scan-7.tif"] * len(uploads)


@pytest.mark.mainly_on("1.18.0")
def test_a_wrong_map_is_found_fixed_and_replayed(project):
    page, own_values = "operate/troubleshoot.md", on_another_nifi(project.engine, project.folder)
    (text,) = blocks(page, "yaml")
    workflow = yaml.safe_load(text.replace("./", f"{project.folder}/"))
    workflow["nifi"] |= project.engine.login
    project.file.write_text(yaml.safe_dump(workflow | {"name": project.name}, width=1000))
    follow(page, project.folder, own_values)
    project.file.unlink()
