"""Looks for a planted secret wherever it must not be."""

import json
from contextlib import suppress

import psutil

from dcnios.flow.stored import unsqueezed
from tests.support.project import until

MARKER = "m4rk3r0f5ecret"


def provenance(api, component):
    request = {"maxResults": 1000, "summarize": False, "searchTerms": {"ProcessorID": {"value": component}}}
    query = api.client.post("/provenance", {"provenance": {"request": request}})["provenance"]
    done = until(
        lambda: (now := api.client.get(f"/provenance/{query['id']}")["provenance"])["finished"] and now
    )
    api.client.delete(f"/provenance/{query['id']}")
    return done["results"]["provenanceEvents"]


def assert_secret(project, *other_forms):
    """Call it once messages have passed, with MARKER in every secret field."""
    engine, api = project.engine, project.engine.api
    for command in (
        ["validate"],
        ["render"],
        ["plan"],
        ["history"],
        ["status"],
        ["failures", "show"],
        ["failures", "show", "--json"],
    ):
        project.cli(*command)
    live = project.live()
    processors = [each.id for group in live.groups.values() for each in group.processors]
    command_lines = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            command_lines += process.cmdline()
    places = {
        "output": project.output,
        "download": json.dumps(api.client.get(f"/process-groups/{live.id}/download")),
        "history": json.dumps([unsqueezed(each.mark.stored) for each in live.history.recorded]),
        "baseline": json.dumps(unsqueezed(live.history.mark.baseline)),
        "parameters": json.dumps(api.parameter_contexts()),
        "provenance": json.dumps(until(lambda: [e for each in processors for e in provenance(api, each)])),
        "bulletins": json.dumps(api.bulletins()),
        "processes": " ".join(command_lines),
    }
    if engine.log_folder:
        places["logs"] = "".join(log.read_text(errors="replace") for log in engine.log_folder.glob("*.log"))
        assert places["logs"]
    forms = (MARKER, *other_forms)
    assert [place for place, text in places.items() if any(form in text for form in forms)] == []
