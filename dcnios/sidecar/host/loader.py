"""Starts the sidecar from its environment, where the flow put it. NiFi runs this text with `python3 -c`."""

from __future__ import annotations

import binascii
import gc
import importlib
import json
import os
import sys
import zlib
from contextlib import suppress
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType, ModuleType

EMBEDDED = "dcnios.embedded"
"""This module holds those of a job's settings that are objects."""


class FlowImporter:
    """Imports from the sources that came with the flow."""

    def __init__(self, sources: dict[str, str], folder: str | None = None) -> None:
        """`test` names the `folder` that it took the modules from, where Python keeps them compiled."""
        self._sources = sources
        self._folder = folder
        self._compiled: dict[str, CodeType] = {}

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        if name not in self._sources:
            return None
        return ModuleSpec(name, self, is_package=self._is_package(name))  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(self._code(module.__name__), module.__dict__)

    def prepare(self) -> None:
        """Do once what each worker would repeat. Generated code may hold a user's, so it is not run."""
        for name in self._sources:
            # The worker meets the same fault, and reports it with a message.
            with suppress(Exception):
                (importlib.import_module if name.startswith("dcnios.sidecar") else self._code)(name)

    def _is_package(self, name: str) -> bool:
        """Only a user's modules need the exact answer, since ours have no relative imports."""
        return name.partition(".")[0] == "dcnios" or f"{name}.__init__" in self._sources

    def _code(self, name: str) -> CodeType:
        if self._folder and name.startswith("dcnios.sidecar."):
            path = os.path.join(self._folder, *name.split(".")[2:]) + ".py"
            if os.path.isfile(path) and (code := SourceFileLoader(name, path).get_code(name)):
                return code
        if name not in self._compiled:
            self._compiled[name] = compile(self._sources[name], name, "exec", dont_inherit=True)
        return self._compiled[name]


def main() -> None:
    if sys.version_info < (3, 9):  # noqa: UP036 - this is where an older one is told so
        sys.exit("The DCNiOS sidecar needs Python 3.9 or later on the NiFi host.")
    gc.set_threshold(50_000)  # Records hold no cycles, so searching each batch for some is wasted.
    sys.path = [folder for folder in sys.path if folder]
    parts = sorted(name for name in os.environ if name.startswith("DCNIOS_PROGRAM_"))
    packed = "".join(os.environ.pop(name) for name in parts)
    sources = json.loads(zlib.decompress(binascii.a2b_base64(packed)))
    importer = FlowImporter(sources, *sys.argv[3:])
    sys.meta_path.insert(0, importer)

    job = importlib.import_module(os.environ["DCNIOS_JOB"])
    objects = importlib.import_module(EMBEDDED).SETTINGS if EMBEDDED in sources else {}
    settings = json.loads(os.environ["DCNIOS_SETTINGS"]) | objects
    if hasattr(job, "serve"):
        job.serve(settings)
        return

    from dcnios.sidecar.host.supervisor import Supervisor

    supervisor = Supervisor(job.handle, settings)
    if len(sys.argv) > 2:
        supervisor.serve_once(int(sys.argv[2]))
        gc.freeze()  # The host waits for the exit.
    else:
        importer.prepare()
        supervisor.serve_forever()


if __name__ == "__main__":
    main()
