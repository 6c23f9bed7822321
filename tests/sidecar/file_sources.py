"""Runs the File source's jobs, and reads their health reports."""

import json
import uuid

from dcnios.sidecar.connectors.files import take_files
from dcnios.sidecar.host import health
from tests.sidecar.support import message, run_job


def source_settings(inbox, **changes):
    folders = {
        "input": inbox,
        "done": inbox / "done",
        "error": inbox / "error",
        "state": inbox.parent / "state",
    }
    choices = {"pattern": ".*", "marker": None, "recursive": False, "stable_seconds": 0, "order": "name"}
    choices["unseen_seconds"] = changes.get("stable_seconds", 0)
    identity = {"owner": "us", "deployment": "now", "is_cluster": False}
    return {**{key: str(path) for key, path in folders.items()}, **choices, **identity, **changes}


def take(settings, name=None):
    return run_job(take_files, settings, message(b"", {"dcnios.poll": name or str(uuid.uuid4())}))


def reports(frames):
    sent = (frame.content or b"[]" for frame in frames if health.ATTRIBUTE in frame.attributes)
    return [[health.HealthProblem(*fields) for fields in json.loads(content)] for content in sent]


def without_reports(frames):
    return [frame for frame in frames if health.ATTRIBUTE not in frame.attributes]
