import fnmatch
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import takewhile
from pathlib import Path
from typing import Any, ClassVar

from dcnios.flow.group import StepGroup
from dcnios.flow.text import Lookup, Text, short_hash
from dcnios.kinds.patterns import check_pattern
from dcnios.workflow.fields import Choice, Field, Flag, NifiPath, Number
from dcnios.workflow.model import Content, Kind, Objection, Role, Settings, Step
from dcnios.workflow.parcels import Parcel, Result, unchanged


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
    program has it open for writing. Hidden files and symbolic links are left alone. While NiFi works on a
    file, it lies under `.dcnios` in the input folder. If its message is discarded meanwhile, it stays there
    until a new deployment of the source, or a reboot, has it taken again.

    It moves to `done` once NiFi holds it and this source's record steps, up to the first `Merge`, have
    accepted all of it. Otherwise it moves to `error`, with the reason in `NAME.error.txt`, and none of its
    records go on. A name that is taken there gets a number: `a_1.csv`. Messages have the attributes
    `filename` and `path`, the folder under `input`; in them, a byte that is not UTF-8 becomes `?`.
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
        Number("stable_seconds", "How long a file must stay unchanged.", whole=False, default=Decimal(5)),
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

    def check(self, settings: Settings) -> Iterator[Objection]:
        for key in ("done", "error"):
            if settings[key] == settings["input"]:
                yield Objection(
                    key, "Files moved here would be taken again. Choose another folder than 'input'."
                )

    def steps(self, own: Step, alterations: Sequence[Step]) -> Sequence[Step]:
        whole = list(takewhile(lambda step: not step.kind.regroups, alterations))
        judges = max((number for number, step in enumerate(whole, 1) if step.kind.is_record_step), default=0)
        archive = Step(f"Archive of {own.name}", self._archive(), {**own.settings, "judged": judges > 0})
        judging = [replace(step, rejects_to=archive.name) for step in alterations[:judges]]
        return (own, *judging, archive, *alterations[judges:])

    def build(self, settings: Settings, group: StepGroup) -> None:
        group.add("parts/poll")
        group.sidecar("Take files", "take_files", poll_settings(settings, group), notices=True)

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

    def imitate(self, settings: Settings, parcels: Iterator[Parcel], gets: Content) -> Iterator[Result]:
        return unchanged(parcels)

    def build(self, settings: Settings, group: StepGroup) -> None:
        group.add("sources/file-accepted")
        if settings["judged"]:
            group.add("sources/file-rejected")
        if group.surroundings.hears_of_emptied:
            group.add("sources/file-emptied")
        self._add_mover(settings, group)

    def _add_mover(self, settings: Settings, group: StepGroup) -> None:
        group.sidecar("Move file", "archive_file", archive_folders(settings))


def poll_settings(settings: Settings, group: StepGroup) -> dict[str, Any]:
    around = group.surroundings
    return {
        **{key: settings[key] for key in ("input", "recursive", "order")},
        **archive_folders(settings),
        "pattern": _regular_expression(settings["pattern"]),
        "stable_seconds": float(settings["stable_seconds"]),
        "owner": short_hash(f"{around.workflow}\n{settings['pattern']}"),
        "deployment": short_hash(f"{group.target.deployment}\n{around.element}"),
    }


def archive_folders(settings: Settings) -> dict[str, str]:
    return {key: settings[key] or os.path.join(settings["input"], key) for key in ("done", "error")}


def takes_again(settings: Settings, folder: str, name: Text) -> bool:
    """Whether a file that this source took would be taken again, once written under this name."""
    # First and cheaply, since every destination is compared with every source.
    if not (_lies_in(folder, settings["input"]) if settings["recursive"] else folder == settings["input"]):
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
