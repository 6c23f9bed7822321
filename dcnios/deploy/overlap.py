"""Refuses a source that could take the files of another deployment's source."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress

from dcnios.deploy.situation import Situation
from dcnios.errors import DcniosError
from dcnios.flow import marks
from dcnios.flow.definition import Definition
from dcnios.kinds import all_kinds
from dcnios.kinds.overlap import shared_file
from dcnios.kinds.sources.file import TAKE_FILES, FileSource
from dcnios.nifi.api import Nifi
from dcnios.nifi.client import Json
from dcnios.nifi.errors import NotFound


def refuse_shared_files(wanted: Definition, situation: Situation) -> None:
    ours = [
        (name, settings)
        for name, group in wanted.groups.items()
        if _takes_files(group.mark)
        for settings in _job_settings(p["properties"] for p in group.contents["processors"] if _is_job(p))
    ]
    own_id = situation.live and situation.live.id
    for other in (each for each in situation.root.deployments if ours and each.id != own_id):
        for their_name, theirs in _deployed_sources(situation.nifi, other.id):
            for name, settings in ours:
                if path := shared_file(settings, theirs):
                    raise DcniosError(
                        f"'{name}' could take the same files as '{their_name}' of the deployed workflow "
                        f"'{other.title}', such as {path}. Each would get only some of them. Give it another "
                        "'input' or 'pattern'. If that workflow is this one under its old name, `delete` it "
                        "first, with the old name in the file."
                    )


def _deployed_sources(nifi: Nifi, group_id: str) -> Iterator[tuple[str, Json]]:
    with suppress(NotFound):  # It was deleted just now.
        for group in _components(nifi, group_id, "processGroups"):
            if marks.read(marks.CallMark, group.get("comments")):
                yield from _deployed_sources(nifi, group["id"])
            elif _may_take_files(group.get("comments")):
                jobs = filter(_is_job, _components(nifi, group["id"], "processors"))
                for settings in _job_settings(job["config"]["properties"] for job in jobs):
                    yield group["name"], settings


def _components(nifi: Nifi, group_id: str, section: str) -> Iterator[Json]:
    """NiFi leaves out those that this user may not read."""
    return filter(None, (entity.get("component") for entity in nifi.canvas(group_id)["flow"][section]))


def _may_take_files(comments: str | None) -> bool:
    try:
        mark = marks.step_mark(comments)
    except DcniosError:  # Another workflow's step from a newer DCNiOS is no reason to refuse this one.
        return True
    return bool(mark and _takes_files(mark))


def _takes_files(mark: marks.StepMark) -> bool:
    kinds = (kind for kind in all_kinds() if isinstance(kind, FileSource))
    return any((kind.role, kind.name) == (mark.role, mark.kind) for kind in kinds)


def _is_job(processor: Json) -> bool:
    return bool(processor["name"] == TAKE_FILES)


def _job_settings(properties: Iterable[Json]) -> Iterator[Json]:
    return (json.loads(each["DCNIOS_SETTINGS"]) for each in properties if each.get("DCNIOS_SETTINGS"))
