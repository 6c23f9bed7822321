"""Secrets stay secret, text stays text, and no failure is auto-terminated."""

import base64
import json
from urllib.parse import unquote

from dcnios.flow.components import nested
from dcnios.local.ports import free_port
from tests.support.authority import Authority
from tests.support.leaks import MARKER, assert_secret
from tests.support.project import PARSE, statement, until

ODD = "${x} #{x} ##{y} $${z $$ 'a' \"b\" \\n é漢😀"
TYPED = ODD.replace("$${", "$$${")


def test_a_marker_in_every_secret_field_shows_nowhere(project, web, oscar):
    oscar.token, oscar.login = MARKER.ljust(64, "0"), ("operator", f"{MARKER} login")
    web.answer = lambda request: (400, {}, str(request.headers).encode())
    web.up()
    oscar.up()
    sources = {"File": [project.file_source()]}
    authority = Authority(project.folder / "ca")
    stores = {
        "Keystore_Filename": str(authority.key_store("server", f"{MARKER} key")),
        "Keystore_Password": f"{MARKER} key",
        "Truststore_Filename": str(authority.trust_store(f"{MARKER} trust")),
        "Truststore_Password": f"{MARKER} trust",
    }
    sources["HTTP"] = [{"name": "hook", "port": free_port(), "ssl_context": stores, "token": MARKER}]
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
    assert_secret(project, base64.b64encode(f"u:{MARKER}".encode()).decode())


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
        "mode": "sync",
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
    assert project.cli("apply").stdout.startswith(f"No changes to '{shown}' since ")

    for group in nested(project.engine.api.download(project.live().id)):
        ended = {name for each in group["processors"] for name in each["autoTerminatedRelationships"]}
        assert not {name.lower() for name in ended} & {"failure", "retry", "no retry", "nonzero status"}
