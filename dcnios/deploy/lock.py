"""This module lets one command at a time change a workflow, from whichever machine.

The lock is a parameter context, since NiFi keeps their names unique. Its holder keeps renewing it. One that
has not been renewed for a whole lease is taken over, and a holder that was too slow to renew it stops.
"""

import json
import os
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from dcnios.deploy.apply.recording import local_user
from dcnios.errors import DcniosError
from dcnios.flow.text import short_hash
from dcnios.log import timed
from dcnios.nifi.api import Nifi
from dcnios.nifi.client import Client, Json, NifiError, NotFound, StaleRevision, WrongState
from dcnios.workflow.model import Identity

LEASE_SECONDS = 30.0

_DESCRIPTION = "Held while DCNiOS changes a workflow. One that is left over is taken over by the next apply."
_PAUSE_SECONDS = 0.25
_MISSES = 3


class LockLost(DcniosError):
    def __init__(self) -> None:
        super().__init__("This command was held up for so long that another has taken over. Run it again.")


@contextmanager
def locked(nifi: Nifi, identity: Identity, notify: Callable[[str], None]) -> Iterator[None]:
    """Hold the workflow's lock.

    Files without a name share one lock, since any two may turn out to be one workflow.
    """
    name = f"dcnios lock {identity.name or ''} {short_hash(repr((identity.name, identity.environment)))}"
    cluster = nifi.cluster()
    cluster.require_whole()
    lock = _Lock(nifi.client.twin(), name)
    lock.acquire(notify)
    done = threading.Event()
    renewing = threading.Thread(target=lock.renew_until, args=(done,), daemon=True)
    renewing.start()

    def before_write() -> None:
        if cluster.nodes:  # Once a node is gone, its queues read as empty.
            nifi.cluster().require_whole()
        lock.ensure_held()

    nifi.client.before_write = before_write
    try:
        yield
    finally:
        nifi.client.before_write = None
        done.set()
        renewing.join()
        lock.release()


class _Lock:
    def __init__(self, client: Client, name: str) -> None:
        self._client = client
        self._name = name
        self._holder = {"user": local_user(), "host": socket.gethostname(), "pid": os.getpid()}
        self._holder |= {"machine": _machine(), "id": client.client_id}
        self._path = ""
        self._renewed = 0.0
        self._busy = threading.Lock()

    @timed("Taking the lock")
    def acquire(self, notify: Callable[[str], None]) -> None:
        seen, since, misses = None, 0.0, count(1)
        while refusal := self._create():
            if not (entity := self._find()):
                if next(misses) > _MISSES:
                    raise refusal
                continue
            holder = _holder_of(entity)
            if seen is None:
                notify(f"Waiting for a change by {holder.get('user')} on {holder.get('host')} to end")
            if holder != seen:
                seen, since = holder, time.monotonic()
            if _has_ended(holder) or time.monotonic() - since > LEASE_SECONDS:
                with suppress(StaleRevision, NotFound):
                    self._write(entity)
                    return
            time.sleep(_PAUSE_SECONDS)

    def renew_until(self, done: threading.Event) -> None:
        while not done.wait(LEASE_SECONDS / 6):
            with suppress(DcniosError):  # The next write tries again, and reports it.
                self._renew()

    def ensure_held(self) -> None:
        # The wall clock is used, since it goes on while a laptop sleeps.
        if not 0 <= time.time() - self._renewed < LEASE_SECONDS / 2:
            self._renew()

    def release(self) -> None:
        with suppress(DcniosError):
            self._client.delete(self._path, **self._client.revision(self._own()))

    def _create(self) -> NifiError | None:
        """Try to create the lock, and return NiFi's refusal, if any."""
        began = time.time()
        try:
            created = self._client.post("/parameter-contexts", self._body({}))
        except NifiError as error:
            if not isinstance(error, WrongState) and error.status != 400:
                raise
            return error
        self._path, self._renewed = f"/parameter-contexts/{created['id']}", began
        return None

    def _find(self) -> Json | None:
        contexts = self._client.get("/flow/parameter-contexts")["parameterContexts"]
        return next((each for each in contexts if each.get("component", {}).get("name") == self._name), None)

    def _renew(self) -> None:
        with self._busy:
            try:
                self._write(self._own())
            except (StaleRevision, NotFound):
                raise LockLost from None

    def _own(self) -> Json:
        entity = self._client.get(self._path)
        if _holder_of(entity).get("id") != self._holder["id"]:
            raise LockLost
        return entity

    def _write(self, entity: Json) -> None:
        """Write our name into the lock.

        NiFi refuses this if another client has written since `entity` was read.
        """
        began, self._path = time.time(), f"/parameter-contexts/{entity['id']}"
        self._client.put(self._path, self._body(entity))
        self._renewed = began

    def _body(self, entity: Json) -> Json:
        value = json.dumps({**self._holder, "beat": uuid.uuid4().hex})
        parameter = {"name": "holder", "value": value, "sensitive": False}
        component = {
            "name": self._name,
            "description": _DESCRIPTION,
            "parameters": [{"parameter": parameter}],
        }
        known = {"id": entity["id"]} if entity else {}
        return {**known, "revision": self._client.revision(entity), "component": {**known, **component}}


def _holder_of(entity: Json) -> Json:
    for each in entity["component"].get("parameters") or []:
        with suppress(ValueError, TypeError):
            return dict(json.loads(each["parameter"]["value"]))
    return {}


def _machine() -> str:
    """Return a text that is equal only where a process id means the same process, or '' if unknown."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()
        return short_hash(boot + os.readlink("/proc/self/ns/pid"))
    except OSError:
        return ""


def _has_ended(holder: Json) -> bool:
    """Return whether the holder was a process here that has ended, so that its lease need not run out."""
    if not holder.get("machine") or holder["machine"] != _machine():
        return False
    try:
        os.kill(holder["pid"], 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
