"""The File source, and its Archive step, which moves each file to `done` or `error`."""

import fnmatch
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import takewhile
from pathlib import Path
from typing import Any, ClassVar

from typing_extensions import TypeVar

from dcnios.compiler.regex.python import check_portable
from dcnios.flow import bundler, health, replay
from dcnios.flow.group import StepGroup
from dcnios.flow.schedule import POLL, TAKE_SIGNAL, Schedule
from dcnios.flow.text import Lookup, NifiExpression, Text, expression, short_hash
from dcnios.kinds.shared.checks import check_pattern
from dcnios.kinds.shared.file_overlap import are_apart, shared_file
from dcnios.sidecar.connectors.files.writers import UNSEEN_SECONDS
from dcnios.sidecar.host.messages import NONE, SIGNAL_ATTRIBUTES
from dcnios.workflow import setting
from dcnios.workflow.messages import Result, SimulatedMessage, unchanged
from dcnios.workflow.model import (
    AlterationKind,
    Content,
    Diagnostic,
    Kind,
    SourceKind,
    Step,
)
from dcnios.workflow.setting import Derived, Settings

TAKE_FILES = "Take files"
STABLE_SECONDS = 5
STATE_FOLDER = "./state/dcnios"
"""Sources keep their state here on NiFi's host. A stock NiFi keeps its own state beside it."""

SIGNAL_FOLDER = os.path.dirname(STATE_FOLDER)
"""GetFile fails on a missing folder, so signals lie in one that NiFi has from its start."""
_WATCHED_BELOW_SECONDS = 60
_WATCHED_POLL_SECONDS = Decimal(300)
"""A watched folder is still polled this often, which does the chores that are not urgent."""


def _marker(text: str) -> str:
    if not re.fullmatch(r"\.[^/*?]+", text):
        raise ValueError("Expected the ending of a marker file's name, such as '.ok'.")
    return text


def _name_pattern(text: str) -> str:
    if "/" in text:
        raise ValueError("A pattern is matched against the file's name alone, without its folder.")
    check_portable(_regular_expression(text))
    check_pattern(_regular_expression(text))
    return text


def _regular_expression(pattern: str) -> str:
    """Translate a pattern, unless it has marks that only a regular expression would have."""
    if re.search(r"^\.[*+]|^\^|\\|\$$", pattern):
        return pattern
    # The sidecar may run an older Python, which has no atomic groups.
    return fnmatch.translate(pattern).replace("(?>", "(?:").replace(r"\z", r"\Z")


class FolderSettings(Settings):
    input = setting.nifi_path("The folder to watch. It is created if missing.").required()
    done = setting.nifi_path("The folder for accepted files. Default: `done` inside `input`.")
    error = setting.nifi_path("The folder for rejected files. Default: `error` inside `input`.")
    pattern = (
        setting.text(
            "The names to take, in any letter case: wildcards like `*.csv`, or a regular expression "
            "that starts with `^` or `.*`, or has a backslash."
        )
        .check(_name_pattern)
        .default("*")
        .never_empty()
    )
    recursive = setting.flag(
        "Whether to look in subfolders too. It skips `done`, `error`, and any other folder that "
        "has a file `.dcnios-archive`."
    ).default(False)
    stable_seconds = setting.decimal(
        f"How long a file must stay unchanged. Default: {STABLE_SECONDS} with `marker`, or where NiFi can "
        f"see whether the file is open, and else {UNSEEN_SECONDS}."
    )
    marker = (
        setting.text(
            "The extension of a second file that the sender writes when it is done. With `.ok`, "
            "`a.csv` waits for `a.csv.ok` or `a.ok`. That marker is deleted once the file is taken."
        )
        .check(_marker)
        .never_empty()
    )
    order = setting.choice(
        "Which of the waiting files goes first.", ("oldest", "newest", "name", "name_descending")
    ).default("oldest")
    longest_poll_gap = Derived[float]()
    is_watched = Derived[bool]()
    """A watcher asks for a poll when there is work, which costs far less than frequent polls."""
    judged = Derived[bool]()
    """Record steps accept or reject each file before it is archived."""

    @property
    def unseen_seconds(self) -> float:
        """Return how long a file must stay unchanged if nothing shows whether it is open."""
        usual = STABLE_SECONDS if self.marker else UNSEEN_SECONDS
        return float(usual if self.stable_seconds is None else self.stable_seconds)

    @property
    def least_seconds(self) -> float:
        return float(STABLE_SECONDS if self.stable_seconds is None else self.stable_seconds)

    @property
    def archive_folders(self) -> dict[str, str]:
        given = {"done": self.done, "error": self.error}
        return {name: folder or os.path.join(self.input, name) for name, folder in given.items()}


F = TypeVar("F", bound=FolderSettings, default=FolderSettings)


class FileSource(SourceKind[F]):
    """Takes the files that arrive in a folder.

    A file is taken once it has not changed for `stable_seconds`, and no program has it open for writing.
    NiFi cannot see that of another user's file, or on a network file system. Such a file waits for 150
    seconds by default, so its writer may pause for two minutes.

    Hidden files and symbolic links are left alone, and so are `*.part`, `*.filepart`, `*.tmp` and
    `*.crdownload`, unless `pattern` names that ending. Two sources that could take the same file are refused.
    See [taking files](guides/remote-files.md#taking-files).

    A file moves to `done` once NiFi has stored it, and this source's record steps have accepted all of it.
    Steps after the first `Merge` do not count. A rejected file moves to `error`, with the reason in
    `NAME.error.txt`, and none of its records go on. The source is unhealthy while a file is in `error`. If a
    name is taken in either folder, the file gets a number: `a_1.csv`.

    Messages have the attributes `filename` and `path`, which is the folder under `input`. In both, a byte
    that is not UTF-8 becomes `?`.
    """

    name = "File"
    is_serial = True
    claims_on_disk = True
    components: ClassVar = {"Poll": "Poll", "GetFile": "Poll"}
    example = "{name: statements, input: /srv/bank/in, done: /srv/bank/done, pattern: '*.txt'}"

    def describe(self, settings: F) -> str:
        return f"Takes files named {settings.pattern} from {settings.input}."

    def check(self, settings: F) -> Iterator[Diagnostic]:
        for key, folder in (("done", settings.done), ("error", settings.error)):
            if folder == settings.input:
                yield Diagnostic(
                    key, "Files moved here would be taken again. Choose another folder than 'input'."
                )

    def settle_seconds(self, settings: F) -> float:
        return settings.least_seconds

    def competes_with(self, settings: F, source: Step) -> str | None:
        if not isinstance(source.kind, FileSource) or source.kind.name != self.name:
            return None
        if self.claims_on_disk and are_apart(settings.input, source.settings.input):
            return None
        return shared_file(self._place(settings), source.kind._place(source.settings))

    def steps(self, own: Step, alterations: Sequence[Step]) -> Sequence[Step]:
        poll = own.schedules.get(POLL, Schedule())
        gap = _longest_gap(poll)
        is_watched = self.claims_on_disk and gap < _WATCHED_BELOW_SECONDS
        own = replace(own, settings=own.settings.replace(longest_poll_gap=gap, is_watched=is_watched))
        if is_watched and own.schedules:
            own = replace(own, schedules={POLL: replace(poll, seconds=None), TAKE_SIGNAL: poll})
        kinds = (step.kind for step in alterations if isinstance(step.kind, AlterationKind))
        whole = takewhile(lambda kind: not kind.regroups, kinds)
        judges = max((number for number, kind in enumerate(whole, 1) if kind.is_record_step), default=0)
        archive = Step(f"Archive of {own.name}", self._archive(), own.settings.replace(judged=judges > 0))
        judging = [replace(step, rejects_to=archive.name) for step in alterations[:judges]]
        return (own, *judging, archive, *alterations[judges:])

    def build(self, settings: F, group: StepGroup) -> None:
        _never_give_up(group)
        group.add("parts/poll")
        if settings.is_watched:
            _add_watcher(settings, group)
        replay.add_requests(group)
        self._add_taker(settings, group, _poll_settings(settings, group))
        replay.add_answers(group, TAKE_FILES)
        _let_reports_stand(settings, group)

    def _add_taker(self, settings: F, group: StepGroup, own: dict[str, Any]) -> None:
        from dcnios.sidecar.connectors.files import take_files

        group.sidecar(TAKE_FILES, take_files, own, notices=True)

    def _place(self, settings: F) -> dict[str, Any]:
        return _folder_settings(settings)

    def _archive(self) -> Kind:
        return Archive()


class Archive(AlterationKind[F]):
    name = "Archive"
    components: ClassVar = {}

    def describe(self, settings: F) -> str:
        folders = settings.archive_folders
        return f"Moves each accepted file to {folders['done']}, and each rejected one to {folders['error']}."

    def effect(self, settings: F) -> str:
        return ""

    def simulate(
        self, settings: FolderSettings, messages: Iterator[SimulatedMessage], gets: Content
    ) -> Iterator[Result]:
        return unchanged(messages)

    def build(self, settings: F, group: StepGroup) -> None:
        _never_give_up(group)
        group.add("sources/file-accepted")
        if settings.judged:
            group.add("sources/file-rejected")
        if group.surroundings.hears_of_emptied:
            group.add("sources/file-emptied")
        linked = {"is_error_linked": group.surroundings.is_error_linked}
        self._add_mover(settings, group, _archive_settings(settings, group) | linked)
        _let_reports_stand(settings, group)

    def _add_mover(self, settings: F, group: StepGroup, own: dict[str, Any]) -> None:
        from dcnios.sidecar.connectors.files import archive_file

        group.sidecar("Move file", archive_file, own, notices=True, is_quick=True)


def _add_watcher(settings: FolderSettings, group: StepGroup) -> None:
    from dcnios.sidecar.connectors.files import watch_folder

    signal = f"dcnios-signal-{_deployment(group)}"
    job = {**_poll_settings(settings, group), "signal": f"{SIGNAL_FOLDER}/{signal}"}
    if group.target.has("UpdateAttribute"):
        removals = {"Delete Attributes Expression": "|".join(SIGNAL_ATTRIBUTES)}
    else:
        removals = dict.fromkeys(SIGNAL_ATTRIBUTES, NONE)
    group.schedule(POLL, Schedule(_WATCHED_POLL_SECONDS))
    group.add_beside(
        "sources/file-watch",
        python=group.target.python,
        arguments=f"-Xutf8|-c|{expression(bundler.START)}|dcnios-watcher",
        environment=bundler.environment(watch_folder, job, {}),
        # NiFi does not look for a folder that comes from an expression. The watcher makes a missing one.
        folder=NifiExpression(f"${{literal('{SIGNAL_FOLDER}')}}"),
        signal=signal,
        removals=removals,
    )


def _longest_gap(schedule: Schedule) -> float:
    """Return a bound on the seconds between two polls. For cron it is a day or a month."""
    if schedule.cron:
        is_daily = set(schedule.cron.split()[3:]) <= {"*", "?"}
        return health.DAY_SECONDS * (1 if is_daily else 31)
    return float(schedule.seconds or 1)


def _folder_settings(settings: FolderSettings) -> dict[str, Any]:
    return {
        "input": settings.input,
        "recursive": settings.recursive,
        "marker": settings.marker,
        **settings.archive_folders,
        "pattern": _regular_expression(settings.pattern),
    }


def _archive_settings(settings: FolderSettings, group: StepGroup) -> dict[str, Any]:
    state = f"{STATE_FOLDER}/{_deployment(group)}"
    return {**_folder_settings(settings), "state": state, "is_cluster": group.target.is_cluster}


def _poll_settings(settings: FolderSettings, group: StepGroup) -> dict[str, Any]:
    return {
        **_archive_settings(settings, group),
        "order": settings.order,
        "longest_poll_gap": settings.longest_poll_gap,
        "stable_seconds": settings.least_seconds,
        "unseen_seconds": settings.unseen_seconds,
        "owner": short_hash(f"{group.surroundings.workflow}\n{settings.pattern}"),
        "deployment": _deployment(group),
    }


def _deployment(group: StepGroup) -> str:
    return short_hash(f"{group.target.deployment}\n{group.surroundings.element}")


def _never_give_up(group: StepGroup) -> None:
    """A poll or a receipt that took the error link would leave its files claimed."""
    group.surroundings = replace(group.surroundings, attempts=None)


def _let_reports_stand(settings: FolderSettings, group: StepGroup) -> None:
    """A report on the error folder must last until the next poll renews it."""
    for edge in group.edges:
        if edge.name == health.NEW:
            edge.name = health.NEW_STANDING
        elif edge.name == health.KEPT:
            edge.name = health.STANDING
            edge.expiry_seconds = health.DAY_SECONDS + int(settings.longest_poll_gap)


def takes_again(settings: FolderSettings, folder: str, name: Text) -> bool:
    """Return whether a file that this source took would be taken again, once written under this name."""
    # The cheap test comes first, since every destination is compared with every source.
    if not (_lies_in(folder, settings.input) if settings.recursive else folder == settings.input):
        return False
    if settings.marker:
        return False
    if any(_lies_in(folder, os.path.normpath(each)) for each in settings.archive_folders.values()):
        return False
    sample = settings.pattern.replace("*", "x").replace("?", "x")
    taken = Lookup("attr", "filename")
    written = "".join(
        part if isinstance(part, str) else sample if part == taken else "x" for part in name.parts
    )
    matches = re.fullmatch(_regular_expression(settings.pattern), Path(written).name, re.IGNORECASE)
    return bool(matches) or name.parts == (taken,)


def _lies_in(folder: str, other: str) -> bool:
    """Compare two normalised paths. On a server, `.` is where the login starts."""
    return not folder.startswith("/") if other == "." else f"{folder}/".startswith(f"{other.rstrip('/')}/")


KIND = FileSource()
