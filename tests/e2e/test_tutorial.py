"""The commands of docs/tutorial.md, as typed, print the lines that it shows."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.project import ROOT


def test_the_tutorial(engine, tmp_path):
    engine.require_control()
    if engine.version < (2,):
        pytest.skip("the private NiFi is 2.3.0")
    text = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    session = "".join(re.findall(r"```console\n(.*?)```", text, re.DOTALL))
    steps = [step.splitlines() for step in re.split(r"(?m)^\$ ", session)[1:]]
    environment = {
        **os.environ,
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": str(ROOT),
        "DCNIOS_HOME": str(engine.server.local.home.root),
        # With the scripting bundle fetched, the tests that follow would miss the other host.
        "DCNIOS_MAVEN_MIRROR": "http://127.0.0.1:1",
    }
    script = "".join(f"{command}\nprintf '\\0'\n" for command, *_ in steps)
    done = subprocess.run(
        ["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    for (command, *shown), printed in zip(steps, done.stdout.split("\0")[:-1], strict=True):
        assert "".join(f"{line}\n" for line in shown) in printed, command
