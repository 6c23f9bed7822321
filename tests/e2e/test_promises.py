"""Secrets stay secret, text stays text, and no failure is auto-terminated."""

import base64
import json
from contextlib import suppress
from urllib.parse import unquote

import psutil

from dcnios.deploy.live import nested
from dcnios.kinds import all_kinds
from tests.support.authority import Authority
from tests.support.project import PARSE, statement, until
from tests.support.web import free_port

MARKER = "m4rk3r0f5ecret"
ODD = "${x} #{x} ##{y} $${z $$ 'a' \"b\" \\n é漢😀"
TYPED = ODD.replace("$${", "$$${")


def secret_fields(fields, prefix):
    for field in fields:
        if field.secret or getattr(getattr(field, "each", None), "secret", False):
            yield f"{prefix}.{field.name}"
        yield from secret_fields(getattr(field, "fields", ()), prefix)


def provenance(api, component):
    request = {"maxResults": 1000, "summarize": False, "searchTerms": {"ProcessorID": {"value": component}}}
    query = api.client.post("/provenance", {"provenance": {"request": request}})["provenance"]
    done = until(
        lambda: (now := api.client.get(f"/provenance/{query['id']}")["provenance"])["finished"] and now
    )
    api.client.delete(f"/provenance/{query['id']}")
    return done["results"]["provenanceEvents"]


def test_the_marker_test_covers_every_secret_field():
    assert {
        name for kind in all_kinds() for name in secret_fields(kind.fields, f"{kind.role}.{kind.name}")
    } == {
        "Source.HTTP.Keystore_Password",
        "Source.HTTP.Truststore_Password",
        "Destination.HTTP.headers",
        "Destination.HTTP.password",
        "Destination.OSCAR.token",
        "Destination.OSCAR.password",
    }


def test_a_marker_in_every_secret_field_shows_nowhere(project, web, oscar):
    engine, api = project.engine, project.engine.api
    oscar.token, oscar.login = MARKER.ljust(64, "0"), ("operator", f"{MARKER} login")
    web.answer = lambda request: (400, {}, str(request.headers).encode())
    web.up()
    oscar.up()
    sources = {"File": [project.file_source()]}
    if engine.has("StandardHttpContextMap"):
        authority = Authority(project.folder / "ca")
        stores = {
            "Keystore_Filename": str(authority.key_store("server", f"{MARKER} key")),
            "Keystore_Password": f"{MARKER} key",
            "Truststore_Filename": str(authority.trust_store(f"{MARKER} trust")),
            "Truststore_Password": f"{MARKER} trust",
        }
        sources["HTTP"] = [{"name": "hook", "port": free_port(), "ssl_context": stores}]
    service = {"endpoint": oscar.url, "service": oscar.service}
    destinations = {
        "OSCAR": [
            {"name": "by token", **service, "token": oscar.token},
            {"name": "by login", **service, "user": "operator", "password": oscar.login[1]},
        ],
        "HTTP": [
            {"name": "echoing", "url": web.url, "headers": {"X-Key": MARKER + " ${attr:filename}"}},
            {
                "name": "down",
                "url": "http://127.0.0.1:1",
                "user": "u",
                "password": MARKER,
                "retry": {"attempts": 1},
            },
        ],
    }
    project.deploy(sources, destinations)
    project.put("a", b"event")
    project.parked(2)
    until(lambda: len(oscar.accepted) == 2)
    assert web.requests[0].headers["X-Key"] == f"{MARKER} a"
    destinations["HTTP"][0]["headers"]["X-Key"] = f"{MARKER} rotated"
    project.deploy(sources, destinations)
    for command in (
        ["validate"],
        ["render"],
        ["status"],
        ["failures", "show"],
        ["failures", "show", "--json"],
    ):
        project.cli(*command)

    live = project.live()
    senders = [each.id for each in live.components if each.type == "InvokeHTTP"]
    command_lines = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            command_lines += process.cmdline()
    places = {
        "output": project.output,
        "download": json.dumps(api.client.get(f"/process-groups/{live.id}/download")),
        "parameters": json.dumps(api.parameter_contexts()),
        "provenance": json.dumps(
            [until(lambda sender=sender: provenance(api, sender)) for sender in senders]
        ),
        "bulletins": json.dumps(api.bulletins()),
        "processes": " ".join(command_lines),
    }
    if engine.log_folder:
        places["logs"] = "".join(log.read_text(errors="replace") for log in engine.log_folder.glob("*.log"))
        assert "127.0.0.1:1" in places["logs"]
    forms = (MARKER, base64.b64encode(f"u:{MARKER}".encode()).decode())
    assert [place for place, text in places.items() if any(form in text for form in forms)] == []


def test_odd_text_arrives_unchanged(project, web, oscar):
    ascii_only = ODD.encode("ascii", "ignore").decode().strip()
    oscar.service, oscar.token = ODD, ascii_only.ljust(64, "$")
    web.up()
    oscar.up()
    project.name = f"{project.name} {ODD}"
    source = project.file_source(f"in {TYPED}", alterations=[{**PARSE, "name": f"read {TYPED}"}])
    files = project.file_destination(f"out {TYPED}", filename=TYPED + "${attr:filename}${attr:none:-#'é$}")
    typed_ascii = ascii_only.replace("$${", "$$${")
    target = {
        "name": f"web {TYPED}",
        "url": f"{web.url}/{TYPED}?q={TYPED}",
        "headers": {"X-Odd": typed_ascii},
    }
    job = {
        "name": "job",
        "endpoint": oscar.url,
        "service": TYPED,
        "token": oscar.token.replace("$${", "$$${"),
    }
    refused = {"name": f"refused {TYPED}", "url": "http://127.0.0.1:1", "retry": {"attempts": 1}}
    project.name, shown = project.name.replace(ODD, TYPED), project.name
    project.deploy({"File": [source]}, {"File": [files], "HTTP": [target, refused], "OSCAR": [job]})
    project.name = shown
    project.put(ODD, statement(1).replace(b"row 0", ODD.encode()), f"in {ODD}")

    [(name, records)] = project.files(f"out {ODD}", 1).items()
    assert name == f"{ODD}{ODD}#'é$"
    assert json.loads(records.split(b"\n")[1])["Detail"]["BT_IN"]["DESCRIPTION"] == ODD
    assert list(project.files(f"in {ODD}/done", 1)) == [ODD]
    [request] = until(lambda: web.requests)
    assert (unquote(request.path), request.headers["X-Odd"], request.body) == (
        f"/{ODD}?q={ODD}",
        ascii_only,
        records,
    )
    assert until(lambda: oscar.accepted) == [records]
    project.parked(1)
    [failure] = project.json("failures", "show")
    assert (failure["filename"], failure["attributes"]["failed_element"]) == (ODD, f"refused {ODD}")
    assert f"read {ODD} of in {ODD}" in project.live().groups
    assert project.cli("apply").stdout == f"No changes to '{shown}'. It is running.\n"

    for group in nested(project.engine.api.download(project.live().id)):
        ended = {name for each in group["processors"] for name in each["autoTerminatedRelationships"]}
        assert not {name.lower() for name in ended} & {"failure", "retry", "no retry", "nonzero status"}
