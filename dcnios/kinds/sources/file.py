import fnmatch
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import takewhile
from pathlib import Path
from typing import Any, ClassVar

from dcnios.flow import health
from dcnios.flow.group import StepGroup
from dcnios.flow.schedule import Schedule
from dcnios.flow.text import Lookup, Text, short_hash
from dcnios.kinds.shared.checks import check_pattern
from dcnios.kinds.shared.file_overlap import are_apart, shared_file
from dcnios.workflow.fields import Choice, Field, Flag, NifiPath, Number
from dcnios.workflow.messages import Result, SimulatedMessage, unchanged
from dcnios.workflow.model import Content, Diagnostic, Kind, Role, Settings, Step

TAKE_FILES = "Take files"
STABLE_SECONDS = Decimal(5)
STATE_FOLDER = "./state/dcnios"
"""Where sources keep what they remember on NiFi's host. A stock NiFi keeps its own state beside it."""


def _marker(text: str) -> str:
    if not re.fullmatch(r"\.[^/*?]+", text):
        raise ValueError("Expected the ending of a marker file's name, such as '.ok'.")
    return text


def _name_pattern(text: str) -> str:
    if "/" in text:
        raise ValueError("A pattern is matched against the file's name alone, without its folder.")
    if re.search(r"(?<!\\)[*+?}]\+|\(\?>", _regular_expression(text)):
        raise ValueError(
            "Possessive repeats and atomic groups need a newer Python than a NiFi host may have."
        )
    check_pattern(_regular_expression(text))
    return text


def _regular_expression(pattern: str) -> str:
    """Hidden files are never taken, so no wildcard pattern has these marks."""
    if re.search(r"^\.[*+]|^\^|\\|\$$", pattern):
        return pattern
    # The sidecar may run an older Python, which has no atomic groups.
    return fnmatch.translate(pattern).replace("(?>", "(?:").replace(r"\z", r"\Z")


class FileSource(Kind):
    """Takes the files that arrive in a folder.

    A file is taken once it has not changed for `stable_seconds` and, as far as Linux shows NiFi's user, no
    program has it open for writing. Hidden files and symbolic links are left alone, and so are `*.part`,
    `*.filepart`, `*.tmp` and `*.crdownload`, unless `pattern` names that ending. Two sources that could take
    the same file are refused. See [taking files](remote-files.md#taking-files).

    It moves to `done` once NiFi holds it and this source's record steps, up to the first `Merge`, have
    accepted all of it. Otherwise it moves to `error`, with the reason in `NAME.error.txt`, and none of its
    records go on. The source is unhealthy while it lies there. A name that is taken in either folder gets a
    number: `a_1.csv`. Messages have the attributes `filename` and `path`, the folder under `input`; in them,
    a byte that is not UTF-8 becomes `?`.
    """

    role = Role.SOURCE
    name = "File"
    is_serial = True
    claims_on_disk = True
    fields: ClassVar[tuple[Field, ...]] = (
        NifiPath("input", "The folder to watch. It is created if missing.", required=True),
        NifiPath("done", "The folder for accepted files. Default: `done` inside `input`."),
        NifiPath("error", "The folder for rejected files. Default: `error` inside `input`."),
        Field(
            "pattern",
            "The names to take, in any letter case: wildcards like `*.csv`, or a regular expression "
            "that starts with `^` or `.*`, or has a backslash.",
            default="*",
            check=_name_pattern,
        ),
        Flag(
            "recursive",
            "Whether to look in subfolders too. One with a file `.dcnios-archive`, as `done` and "
            "`error` get, is left out.",
            default=False,
        ),
        Number("stable_seconds", "How long a file must stay unchanged.", whole=False, default=STABLE_SECONDS),
        Field(
            "marker",
            "For senders that write a second file when they are done, its ending. With `.ok`, `a.csv` waits "
            "for `a.csv.ok` or `a.ok`, which is deleted once the file is taken.",
            check=_marker,
        ),
        Choice(
            "order",
            "Which of the waiting files goes first.",
            ("oldest", "newest", "name", "name_descending"),
            default="oldest",
        ),
    )
    components: ClassVar = {"Poll": "Poll", "GetFile": "Poll"}
    example = "{name: statements, input: /srv/bank/in, done: /srv/bank/done, pattern: '*.txt'}"

    def describe(self, settings: Settings) -> str:
        return f"Takes files named {settings['pattern']} from {settings['input']}."

    def check(self, settings: Settings) -> Iterator[Diagnostic]:
        for key in ("done", "error"):
            if settings[key] == settings["input"]:
                yield Diagnostic(
                    key, "Files moved here would be taken again. Choose another folder than 'input'."
                )

    def competes_with(self, settings: Settings, source: Step) -> str | None:
        if not isinstance(source.kind, FileSource) or source.kind.name != self.name:
            return None
        if self.claims_on_disk and are_apart(settings["input"], source.settings["input"]):
            return None
        return shared_file(self._place(settings), source.kind._place(source.settings))

    def steps(self, own: Step, alterations: Sequence[Step]) -> Sequence[Step]:
        gap = _longest_gap(own.schedules.get("Poll", Schedule()))
        own = replace(own, settings={**own.settings, "longest_poll_gap": gap})
        whole = list(takewhile(lambda step: not step.kind.regroups, alterations))
        judges = max((number for number, step in enumerate(whole, 1) if step.kind.is_record_step), default=0)
        archive = Step(f"Archive of {own.name}", self._archive(), {**own.settings, "judged": judges > 0})
        judging = [replace(step, rejects_to=archive.name) for step in alterations[:judges]]
        return (own, *judging, archive, *alterations[judges:])

    def build(self, settings: Settings, group: StepGroup) -> None:
        _never_give_up(group)
        group.add("parts/poll")
        self._add_taker(settings, group, _poll_settings(settings, group))
        _let_reports_stand(settings, group)

    def _add_taker(self, settings: Settings, group: StepGroup, own: Settings) -> None:
        group.sidecar(TAKE_FILES, "take_files", own, notices=True)

    def _place(self, settings: Settings) -> Settings:
        return _folder_settings(settings)

    def _archive(self) -> Kind:
        return Archive()


class Archive(Kind):
    role = Role.ALTERATION
    name = "Archive"
    components: ClassVar = {}

    def describe(self, settings: Settings) -> str:
        folders = archive_folders(settings)
        return f"Moves each accepted file to {folders['done']}, and each rejected one to {folders['error']}."

    def effect(self, settings: Settings) -> str:
        return ""

    def imitate(
        self, settings: Settings, parcels: Iterator[SimulatedMessage], gets: Content
    ) -> Iterator[Result]:
        return unchanged(parcels)

    def build(self, settings: Settings, group: StepGroup) -> None:
        _never_give_up(group)
        group.add("sources/file-accepted")
        if settings["judged"]:
            group.add("sources/file-rejected")
        if group.surroundings.hears_of_emptied:
            group.add("sources/file-emptied")
        self._add_mover(settings, group, _archive_settings(settings, group))
        _let_reports_stand(settings, group)

    def _add_mover(self, settings: Settings, group: StepGroup, own: Settings) -> None:
        group.sidecar("Move file", "archive_file", own, notices=True)


def _longest_gap(schedule: Schedule) -> float:
    """Return a bound on the seconds between two polls. For cron it is a day or a month."""
    if schedule.cron:
        is_daily = set(schedule.cron.split()[3:]) <= {"*", "?"}
        return health.DAY_SECONDS * (1 if is_daily else 31)
    return float(schedule.seconds or 1)


def _folder_settings(settings: Settings) -> dict[str, Any]:
    return {
        **{key: settings[key] for key in ("input", "recursive", "marker")},
        **archive_folders(settings),
        "pattern": _regular_expression(settings["pattern"]),
    }


def _archive_settings(settings: Settings, group: StepGroup) -> dict[str, Any]:
    state = f"{STATE_FOLDER}/{_deployment(group)}"
    return {**_folder_settings(settings), "state": state, "is_cluster": group.target.is_cluster}


def _poll_settings(settings: Settings, group: StepGroup) -> dict[str, Any]:
    return {
        **_archive_settings(settings, group),
        **{key: settings[key] for key in ("order", "longest_poll_gap")},
        "stable_seconds": float(settings["stable_seconds"]),
        "owner": short_hash(f"{group.surroundings.workflow}\n{settings['pattern']}"),
        "deployment": _deployment(group),
    }


def _deployment(group: StepGroup) -> str:
    return short_hash(f"{group.target.deployment}\n{group.surroundings.element}")


def _never_give_up(group: StepGroup) -> None:
    """A poll or a receipt that took the error link would leave its files claimed."""
    group.surroundings = replace(group.surroundings, attempts=None)


def _let_reports_stand(settings: Settings, group: StepGroup) -> None:
    """A report on the error folder must last until the next poll renews it."""
    for edge in group.edges:
        if edge.name == health.NEW:
            edge.name = health.NEW_STANDING
        elif edge.name == health.KEPT:
            edge.name = health.STANDING
            edge.expiry_seconds = health.DAY_SECONDS + int(settings["longest_poll_gap"])


def archive_folders(settings: Settings) -> dict[str, str]:
    return {key: settings[key] or os.path.join(settings["input"], key) for key in ("done", "error")}


def takes_again(settings: Settings, folder: str, name: Text) -> bool:
    """Whether a file that this source took would be taken again, once written under this name."""
    # First and cheaply, since every destination is compared with every source.
    if not (_lies_in(folder, settings["input"]) if settings["recursive"] else folder == settings["input"]):
        return False
    if settings["marker"]:
        return False
    if any(_lies_in(folder, os.path.normpath(each)) for each in archive_folders(settings).values()):
        return False
    sample = settings["pattern"].replace("*", "x").replace("?", "x")
    taken = Lookup("attr", "filename")
    written = "".join(
        part if isinstance(part, str) else sample if part == taken else "x" for part in name.parts
    )
    matches = re.fullmatch(_regular_expression(settings["pattern"]), Path(written).name, re.IGNORECASE)
    return bool(matches) or name.parts == (taken,)


def _lies_in(folder: str, other: str) -> bool:
    """Both are normalised. On a server, `.` is where the login starts."""
    return not folder.startswith("/") if other == "." else f"{folder}/".startswith(f"{other.rstrip('/')}/")


KIND = FileSource()
