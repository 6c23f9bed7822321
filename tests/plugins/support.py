"""Makes plug-ins look installed to a command, without pip and without touching this environment."""

import os
import tomllib

from tests.support.examples import PLUGIN
from tests.support.project import run_cli

EXAMPLE_ENTRIES = tomllib.loads((PLUGIN / "pyproject.toml").read_text())["project"]["entry-points"]


def install(folder, package, entries, files=None):
    metadata = folder / f"{package}-1.0.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
    sections = ([f"[{group}]", *map(" = ".join, own.items())] for group, own in entries.items())
    (metadata / "entry_points.txt").write_text("\n".join(line for lines in sections for line in lines))
    for name, text in (files or {}).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def cli(folder, *arguments, status=0):
    """Run a command in a folder of plug-ins, and return all that it prints."""
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join([str(folder), str(PLUGIN)]),
        "SIGNING_KEY": "k",
    }
    done = run_cli(*arguments, status=status, env=environment, cwd=folder)
    return done.stdout + done.stderr
