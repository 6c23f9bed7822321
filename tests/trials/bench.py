"""What the trials share: a NiFi, their size, and a project that is removed after each."""

import shutil
import time
import traceback
from contextlib import contextmanager

import pytest

from dcnios.deploy.state import Watch
from tests.support.project import Project
from tests.support.web import Web

FULL_SIZE = 100_000
PATIENCE_SECONDS = 3600


class Bench:
    def __init__(self, engine, folder, messages):
        self.engine = engine
        self.folder = folder
        self.spool = folder / "spool"
        self.messages = messages

    def sized(self, full, least=1):
        return max(least, full * self.messages // FULL_SIZE)

    def run(self, name, trial):
        """Prints the trial's figures, and tells whether it passed."""
        self.project, self._webs, self._figures = Project(self.engine, self.folder / name), [], []
        try:
            trial(self)
        except (Exception, pytest.fail.Exception):
            traceback.print_exc()
            self.note("FAILED")
            return False
        finally:
            self.print_row(name)
            for web in self._webs:
                web.down()
            if self.project.file.exists():
                self.project.cli("delete", "--drop-data")
            shutil.rmtree(self.project.folder)
        return True

    def web(self):
        self._webs.append(Web().up())
        return self._webs[-1]

    def print_row(self, name):
        if self._figures:
            print(f"{name + ':':14}{', '.join(self._figures)}", flush=True)
        self._figures = []

    def note(self, *figures):
        self._figures += figures

    @contextmanager
    def timed(self, what):
        began = time.monotonic()
        yield
        self.note(f"{what} {time.monotonic() - began:.1f} s")

    def watch(self):
        return Watch(self.engine.api, self.project.live().id)


def visible(folder):
    """Its finished files."""
    return list(folder.glob("[!.]*"))
