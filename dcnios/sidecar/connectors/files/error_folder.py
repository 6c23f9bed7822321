"""Tells `status` what lies in a source's error folder: rejected files and records, and notes on growth."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Collection

from dcnios.sidecar.connectors.files import claims, safe_writes
from dcnios.sidecar.connectors.files.claims import State
from dcnios.sidecar.connectors.files.selection import Selection, list_files
from dcnios.sidecar.connectors.files.store import Store
from dcnios.sidecar.host import health
from dcnios.sidecar.host.messages import Outputs, Settings

GROWTH_SUFFIX = ".grew.txt"

_NOTE = re.compile(r"(.*)\.(error|grew)(?:_\d+)?\.txt", re.DOTALL)
_REJECTS = re.compile(r"(.*)\.rejects(?:_\d+)?\.jsonl", re.DOTALL)
_NUMBER = re.compile(r"_\d+(?=(\.[^./]*)?$)")
_NAMES_SHOWN = 3
_REPEAT_SECONDS, _REPEAT_CALM_SECONDS, _CALM_SECONDS = 60, 3600, 600


def note_growth(store: Store, settings: Settings, name: str, size: int, label: str) -> None:
    text = (
        f"This file grew after it was taken. Its first {size} bytes were handled as if they were all of it.\n"
        "It is taken again once it is complete. Undo what the cut copy did, and then delete this note.\n"
    )
    path = safe_writes.with_suffix(os.path.join(settings["error"], name), GROWTH_SUFFIX)
    safe_writes.write_keeping_both(store, path, label, lambda write: write(text.encode()))


class ErrorFolder:
    def __init__(self, store: Store, settings: Settings, outputs: Outputs) -> None:
        self._settings = settings
        listing = list_files(store, settings["error"], outputs, settings["recursive"])
        names = {file.name for file in listing}
        self._selection = Selection(settings["pattern"], None)
        notes = {name: note for name in names if (note := _NOTE.fullmatch(name))}
        self._grown = [note[1] for note in notes.values() if note[2] == "grew" and self._is_ours(note[1])]
        # A folder that the user has chosen may hold other files too.
        is_default = settings["error"] == os.path.join(settings["input"], "error") != settings["done"]
        self.rejected = {
            name
            for name in names
            if self._is_ours(name)
            and (
                safe_writes.with_suffix(name, claims.REASON_SUFFIX) in names
                or (is_default and name not in notes and not _REJECTS.fullmatch(name))
            )
        }
        self._rejects = {
            name
            for name in names - self.rejected
            if (of := _REJECTS.fullmatch(name)) and self._is_ours(of[1])
        }

    def add(self, name: str) -> None:
        """Note a file that was put into the folder since it was listed."""
        (self._rejects if _REJECTS.fullmatch(name) else self.rejected).add(name)

    def has_news(self) -> bool:
        return bool(State(self._settings).read("reported").get("problems", "[]") != repr(self._problems()))

    def report(self, outputs: Outputs, is_due: bool = False) -> None:
        """Report a change at once, and repeat it for a while, since NiFi lets reports expire.

        On a cluster, an earlier primary node may have reported a problem that is gone by now.
        """
        state, problems, now = State(self._settings), self._problems(), time.time()
        last, has_peers = state.read("reported"), self._settings["is_cluster"]
        troubled_at = now if problems else last.get("troubled_at", 0)
        is_calm = now - troubled_at > _CALM_SECONDS
        pause = _REPEAT_CALM_SECONDS if is_calm and has_peers else _REPEAT_SECONDS
        if is_due or self.has_news() or ((last or has_peers) and now - last.get("at", 0) >= pause):
            health.report(outputs, problems)
            sent = {"problems": repr(problems), "at": now, "troubled_at": troubled_at}
            state.write("reported", {} if is_calm and not has_peers else sent)

    def _is_ours(self, name: str) -> bool:
        """Sources with different patterns may share the folder. A name that was taken there got a number."""
        return self._selection.wants(name) or self._selection.wants(_NUMBER.sub("", name, count=1))

    def _problems(self) -> list[health.HealthProblem]:
        folder, problems = self._settings["error"], []
        if self.rejected:
            detail = (
                f"Rejected, and now in {folder}: {_listed(self.rejected)}. "
                f"Each has its reason in NAME{claims.REASON_SUFFIX}. Move it back or delete it."
            )
            problems.append(health.HealthProblem(health.REJECTED, detail, len(self.rejected)))
        if self._rejects:
            detail = (
                f"Rejected records are in {folder}: {_listed(self._rejects)}. "
                "Correct them and send them anew, and then delete that file."
            )
            problems.append(health.HealthProblem(health.REJECTED_IN_PART, detail, len(self._rejects)))
        if self._grown:
            detail = (
                f"Grew after it was taken, so a cut copy came before the whole one: {_listed(self._grown)}. "
                f"Raise 'stable_seconds' or use 'marker', and delete NAME{GROWTH_SUFFIX} in {folder}."
            )
            problems.append(health.HealthProblem("taken too early", detail, len(self._grown)))
        return problems


def _listed(names: Collection[str]) -> str:
    shown = ", ".join(sorted(names)[:_NAMES_SHOWN]).encode("utf-8", "replace").decode()
    return shown + (f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else "")
