import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import distributions

import pytest

from tests.support.project import BANK, ROOT


def test_the_bank_example_runs_from_a_wheel(engine, tmp_path):
    engine.require_control()
    if engine.version < (2,):
        pytest.skip("the private NiFi is 2.3.0")
    source, installed, bank = tmp_path / "source", tmp_path / "installed", tmp_path / "bank"
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".*", "*.egg-info", "build", "tests", "examples")
    )
    shutil.copytree(BANK, bank, ignore=shutil.ignore_patterns("data"))
    environment = {
        **os.environ,
        "PYTHONPATH": str(installed),
        "DCNIOS_HOME": str(engine.server.local.home.root),
    }

    def python(*arguments):
        done = subprocess.run(
            [sys.executable, *arguments], cwd=bank, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    python("-m", "pip", "install", "--no-deps", "--target", installed, source)
    shutil.rmtree(source)
    assert python("-c", "from dcnios.flow.target import FOLDER; print(FOLDER)").startswith(str(installed))
    assert (installed / "dcnios" / "local" / "nifi.lock.json").exists()
    (wheel,) = distributions(path=[str(installed)])
    assert "Environment :: Console" in wheel.metadata.get_all("Classifier")
    assert wheel.metadata["Description"].startswith("# DCNiOS")
    assert not re.search(r"<img|\]\((?!https:)", wheel.metadata["Description"])
    # With the scripting bundle fetched, the tests that follow would miss the other host.
    environment["DCNIOS_MAVEN_MIRROR"] = "http://127.0.0.1:1"
    python(installed / "bin" / "dcnios-cli", "apply", "--start", "-f", "workflow.yaml")
    assert python("try_it.py").count('{"Detail":{"BT_IN":') == 6
    python(installed / "bin" / "dcnios-cli", "delete", "-f", "workflow.yaml")
