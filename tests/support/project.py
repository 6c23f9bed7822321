"""A workflow file in a folder, driven through the command line as a user would."""

import json
import subprocess
import sys
import uuid
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
import yaml

from dcnios.deploy.state import read_live
from dcnios.flow.target import component_types
from dcnios.nifi.api import Nifi
from dcnios.nifi.client import Client, polls
from tests.support.forked import start_forked

ROOT = Path(__file__).parents[2]
BANK = ROOT / "examples" / "bank"
PARSE = {"action": "Parse", "format": "bank"}


def until(condition, seconds=60):
    for _ in polls(seconds):
        if result := condition():
            return result
    pytest.fail(f"Not true after {seconds} s: line {condition.__code__.co_firstlineno}")


def statement(rows):
    details = "".join(f"D;20-Aug-2020;row {number};1.50;0.00;{number}.25\n" for number in range(rows))
    return f"H;statement\n{details}T;{rows}\n".encode()


def run_cli(*arguments, status=0, **options):
    """With `options` for `subprocess.run`, it is a process of its own from the start."""
    if options:
        command = [sys.executable, str(ROOT / "dcnios-cli.py"), *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, **options)
    else:
        done = start_forked(list(map(str, arguments)))()
    assert done.returncode == status, f"{arguments}\n{done.stdout}{done.stderr}"
    return done


class Engine:
    """A NiFi under test. `server` is None for one that the tests did not start."""

    def __init__(self, access, server=None, log_folder=None):
        self.api = Nifi(Client(access))
        self.version = self.api.version()
        self.server = server
        self.log_folder = server.log_folder if server else log_folder
        keys = ("user", "password", "token", "certificate", "key", "ca_file")
        self.login = {"endpoint": access.url, **{k: str(v) for k in keys if (v := getattr(access, k))}}

    def has(self, type_name):
        return component_types()[type_name].java_class in self.api.bundles()

    def require(self, *type_names):
        self.require_bundles(*(component_types()[name].artifact for name in type_names if not self.has(name)))

    def require_bundles(self, *artifacts):
        lacking = sorted(set(artifacts) - {bundle["artifact"] for bundle in self.api.bundles().values()})
        if lacking and self.server and self.version >= (2,):
            lacking = list(self.server.local.add_bundles(lacking))
        if lacking:
            pytest.skip(f"NiFi {'.'.join(map(str, self.version))} lacks the bundle {', '.join(lacking)}")

    def process(self):
        port = urlsplit(self.login["endpoint"]).port
        listening = (
            c for c in psutil.net_connections("tcp") if c.status == "LISTEN" and c.laddr.port == port
        )
        pid = self.server.pid if self.server else next((each.pid for each in listening), None)
        return psutil.Process(pid) if pid else pytest.skip("needs to see NiFi's process")

    def require_control(self):
        if not self.server:
            pytest.skip("needs a NiFi that the tests started")


class Project:
    def __init__(self, engine, folder):
        self.engine = engine
        self.folder = folder
        self.name = f"test-{uuid.uuid4().hex[:8]}"
        self.file = folder / "workflow.yaml"
        self.output = ""
        """All that any command has printed."""
        folder.mkdir(exist_ok=True)

    def file_source(self, name="inbox", **keys):
        return {"name": name, "input": str(self.folder / name), "stable_seconds": 0, **keys}

    def file_destination(self, name="outbox", **keys):
        return {"name": name, "output": str(self.folder / name), **keys}

    def write(self, sources, destinations, connections=None, **more):
        """Without `connections`, every source sends to every destination."""
        if connections is None:
            senders, receivers = (
                [e["name"] for es in side.values() for e in es] for side in (sources, destinations)
            )
            connections = [{"from": sender, "to": receiver} for sender in senders for receiver in receivers]
        nifi = {
            **self.engine.login,
            "Source": sources,
            "Destination": destinations,
            "connection": connections,
        }
        named = {"name": self.name} if self.name else {}
        content = {**named, "formats": {"bank": str(BANK / "bank-in.conf")}, "nifi": {**nifi, **more}}
        self.file.write_text(yaml.safe_dump(content, allow_unicode=True, sort_keys=False), encoding="utf-8")

    def deploy(self, sources, destinations, connections=None, **more):
        self.write(sources, destinations, connections, **more)
        return self.cli("apply", "--start")

    def cli(self, *arguments, status=0):
        done = run_cli(*arguments, "-f", self.file, status=status)
        self.output += done.stdout + done.stderr
        return done

    def json(self, *arguments):
        return json.loads(self.cli(*arguments, "--json").stdout)

    def status(self, element):
        return next(each for each in self.json("status")["elements"] if each["name"] == element)

    def live(self):
        """Quicker than `status`, for waiting."""
        groups = self.engine.api.canvas("root")["flow"]["processGroups"]
        return read_live(
            self.engine.api, next(g["id"] for g in groups if g["component"]["name"] == self.name)
        )

    def held(self, group):
        live = self.live()
        return sum(queue.messages for queue in live.queues_of(live.groups[group]))

    def parked(self, expected):
        until(lambda: sum(group.parked for group in self.live().groups.values()) >= expected)
        return [each for each in self.json("failures", "list") if each["state"] == "parked"]

    def put(self, name, content, folder="inbox"):
        path = self.folder / folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(".draft")
        draft.write_bytes(content)
        draft.rename(path)

    def put_numbers(self, numbers, folder="inbox"):
        for number in numbers:
            self.put(f"{number:06}", str(number).encode(), folder)

    def files(self, folder="outbox", expected=0, seconds=60):
        def visible():
            paths = (path for path in (self.folder / folder).rglob("[!.]*") if path.is_file())
            return sorted(path for path in paths if ".dcnios" not in path.parts)

        until(lambda: len(visible()) >= expected, seconds)
        return {str(path.relative_to(self.folder / folder)): path.read_bytes() for path in visible()}

    def sidecars(self, job):
        """The processes that run a job under this NiFi, parents first."""
        found = []
        for process in self.engine.process().children(recursive=True):
            with suppress(psutil.Error):
                if process.environ().get("DCNIOS_JOB", "").endswith(job):
                    found.append(process)
        return found
