"""The examples that alter or route, as one workflow between folders, so that one deployment runs them all."""

import shutil
import sqlite3
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import yaml

from dcnios.kinds import all_kinds
from dcnios.rehearsal.cases import load_with_cases
from dcnios.rehearsal.run import Run
from dcnios.workflow.load import Request, load_workflow
from tests.support.examples import EXAMPLES

# Its BT_IN is not that of file-to-kafka, so tests/e2e/test_files.py runs it.
_APART = {"bank"}


class Together:
    """An element is named `EXAMPLE ELEMENT`, as is its folder."""

    def __init__(self, project):
        self._project = project
        self._sources, self._destinations, self._connections = [], [], []
        self._top = {"formats": {}, "parameters": {}}
        self._inputs = []
        for name, path in EXAMPLES.items():
            text = path.read_text(encoding="utf-8")
            if name not in _APART and ("alterations:" in text or "when:" in text):
                self._add_example(name, path, yaml.safe_load(text))

    def add(self, name, alterations, inputs):
        """A further chain, from the folder `name` to `name out`."""
        self._sources.append(self._project.file_source(name, alterations=alterations))
        self._destinations.append(self._project.file_destination(f"{name} out"))
        self._connections.append({"from": name, "to": f"{name} out"})
        self._inputs += [(name, filename, content) for filename, content in inputs.items()]

    def deploy(self):
        project = self._project
        # This Python has asn1tools and SQLAlchemy.
        elements = ({"File": self._sources}, {"File": self._destinations})
        project.write(*elements, self._connections, python=sys.executable)
        content = yaml.safe_load(project.file.read_text(encoding="utf-8")) | self._top
        content["parameters"]["root"] = str(project.folder / "data")
        project.file.write_text(yaml.safe_dump(content, sort_keys=False), encoding="utf-8")
        for source, filename, data in self._inputs:
            project.put(filename, data, source)
        project.cli("apply", "--start")

    def offline(self):
        """Each destination's messages, sorted, and the failures."""
        with closing(Run(load_workflow(Request(self._project.file), all_kinds()), {}, {})) as run:
            for source, filename, data in self._inputs:
                run.enter(source, {"filename": filename}, [data])
            run.finish()
            names = [destination["name"] for destination in self._destinations]
            delivered = {
                name: sorted(b"".join(each.content) for each in run.delivered[name]) for name in names
            }
            return delivered, run.failures

    def _add_example(self, name, path, content):
        folder = self._project.folder
        shutil.copytree(
            path.parent, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(path.name, "data")
        )
        for script in path.parent.glob("*.sql"):
            (folder / "data").mkdir(exist_ok=True)
            with closing(sqlite3.connect(folder / "data" / f"{script.stem}.db")) as database:
                database.executescript(script.read_text(encoding="utf-8"))
        for key, table in self._top.items():
            table.update(content.get(key, {}))
        for role, swapped, between_folders in (
            ("Source", self._sources, partial(self._project.file_source, order="name")),
            ("Destination", self._destinations, self._project.file_destination),
        ):
            swapped += [
                between_folders(f"{name} {element['name']}", alterations=element.get("alterations"))
                for elements in content["nifi"][role].values()
                for element in elements
            ]
        for link in content["nifi"]["connection"]:
            self._connections.append(link | {end: f"{name} {link[end]}" for end in ("from", "to")})
        cases = load_with_cases(Request(path, is_offline=True))[1]
        for number, sample in enumerate(sample for case in cases for sample in case.inputs):
            data = sample.content.read_bytes() if isinstance(sample.content, Path) else sample.content
            self._inputs.append((f"{name} {sample.element}", f"input-{number}", data))
