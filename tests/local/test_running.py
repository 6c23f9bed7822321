"""A real private NiFi. The tests share one, and boot two more between them."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import requests

from dcnios.errors import DcniosError
from dcnios.local.downloads import Downloads
from dcnios.local.instance import LocalNifi
from dcnios.local.lock import NIFI_GROUP, Artifact, Lock
from dcnios.local.process import wait_for
from dcnios.nifi.client import Client
from dcnios.sidecar.host.probe import SYNC_KEYS
from tests.support.servers import start_nifi

pytestmark = [pytest.mark.nifi, pytest.mark.xdist_group("private NiFi")]
NEW = {"version": 0}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PLANTED_TOKEN", "planted")
        patch.setenv("PATH", "/nowhere")
        patch.setenv("LC_ALL", "C")
        server = start_nifi("2.3.0", tmp_path_factory.mktemp("local") / "my hôme")
    yield server
    server.stop()


@pytest.fixture
def client(server):
    return Client(server.access)


@pytest.fixture
def web():
    with requests.Session() as session:
        session.trust_env = False
        yield session


def launch(home, *arguments):
    return subprocess.Popen(
        [sys.executable, "-m", "dcnios", "local", *arguments],
        env={**os.environ, "DCNIOS_HOME": str(home)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def cli(home, *arguments):
    process = launch(home, *arguments)
    output, errors = process.communicate(timeout=600)
    assert process.returncode == 0, errors
    return output


def add(client, group, kind, **component):
    return client.post(f"/process-groups/{group}/{kind}", {"revision": NEW, "component": component})


def queue_one_message(client, kind, properties):
    """Runs a standard processor once, into a queue that nothing empties. Returns the queue's id."""
    group = add(client, "root", "process-groups", name=kind)["id"]
    kind = f"org.apache.nifi.processors.standard.{kind}"
    source = add(client, group, "processors", type=kind, config={"properties": properties})
    queue = add(
        client,
        group,
        "connections",
        source={"id": source["id"], "groupId": group, "type": "PROCESSOR"},
        destination={"id": add(client, group, "funnels")["id"], "groupId": group, "type": "FUNNEL"},
        selectedRelationships=["success"],
    )["id"]
    path = f"/processors/{source['id']}"
    assert wait_for(lambda: client.get(path)["component"]["validationStatus"] == "VALID", 60)
    client.put(f"{path}/run-status", {"revision": source["revision"], "state": "RUN_ONCE"})
    assert wait_for(lambda: contents(client, queue), 60)
    return queue


def contents(client, queue):
    path = f"/flowfile-queues/{queue}"
    request = f"{path}/listing-requests/" + client.post(f"{path}/listing-requests")["listingRequest"]["id"]
    assert wait_for(lambda: client.get(request)["listingRequest"]["finished"], 60)
    listed = client.get(request)["listingRequest"].get("flowFileSummaries", [])
    client.delete(request)
    return [client.request("GET", f"{path}/flowfiles/{one['uuid']}/content").content for one in listed]


def service_bundles(client):
    types = client.get("/flow/controller-service-types")["controllerServiceTypes"]
    return {one["bundle"]["artifact"] for one in types}


def test_only_the_owner_gets_in(server, web):
    with pytest.raises(requests.ConnectionError):
        web.get(f"{server.access.url}/nifi-api/flow/about", verify=server.access.ca_file, timeout=30)
    assert server.local.home.root.stat().st_mode & 0o777 == 0o700
    assert Path(server.access.key).stat().st_mode & 0o777 == 0o600


def test_it_listens_on_loopback_only_and_gives_no_diagnostics_away(server, web):
    sockets = psutil.Process(server.pid).net_connections()
    listening = {one.laddr.port: one.laddr.ip for one in sockets if one.status == "LISTEN"}
    assert {address.removeprefix("::ffff:") for address in listening.values()} == {"127.0.0.1"}
    (management,) = set(listening) - {server.local.home.settings().port}
    with pytest.raises(requests.ConnectionError):
        web.get(f"http://127.0.0.1:{management}/health/diagnostics", timeout=30)


def test_the_owner_may_do_what_deploying_needs(client):
    user = client.get("/flow/current-user")
    for area in ("controller", "counters", "parameterContext", "restrictedComponents"):
        assert user[f"{area}Permissions"]["canWrite"], area
    assert user["systemPermissions"]["canRead"]
    searchable = client.get("/provenance/search-options")["provenanceOptions"]["searchableFields"]
    assert {"dcnios.input", "filename"} <= {field["field"] for field in searchable}


def test_flows_get_python_and_utf8_but_not_the_users_environment(client, tmp_path):
    script = tmp_path / "größe-日本.py"
    script.write_text("import json, os, sys; print(json.dumps([sys.version_info[:2], dict(os.environ)]))")
    queue = queue_one_message(
        client, "ExecuteProcess", {"Command": "python3", "Command Arguments": str(script)}
    )
    version, environment = json.loads(contents(client, queue)[0])
    assert version >= [3, 9]
    assert "PLANTED_TOKEN" not in environment


def test_a_missing_bundle_is_named_and_asked_for_once(server, repository):
    reasons = server.local.add_bundles(["nifi-kafka-nar", "nifi-standard-nar"])
    assert list(reasons) == ["nifi-kafka-nar"]
    assert re.search(
        r"does not serve nifi-kafka-nar-2\.3\.0\.nar.*--extensions DIR", reasons["nifi-kafka-nar"]
    )
    assert list(server.local.add_bundles(["nifi-kafka-nar"])) == ["nifi-kafka-nar"]
    assert repository.requests.total() == 1


def test_up_keeps_a_running_nifi_and_refuses_to_change_it(server):
    pid = server.pid
    assert server.local.up() == server.access
    with pytest.raises(DcniosError, match="local down"):
        server.local.up(heap="2g")
    assert server.pid == pid


def test_bundles_load_at_once_and_a_killed_nifi_heals_with_all_it_held(server, client, tmp_path):
    fetched, own = "nifi-dbcp-service-nar", "nifi-record-serialization-services-nar"
    shutil.copy(Downloads(Lock.read().pins).fetch(Artifact(NIFI_GROUP, own, "2.3.0", "nar")), tmp_path)
    assert not {fetched, own} & service_bundles(client)
    assert server.local.add_bundles([fetched]) == {}
    assert fetched in service_bundles(client)
    cli(server.local.home.root, "up", "--extensions", str(tmp_path))
    assert own in service_bundles(client)

    queue = queue_one_message(client, "GenerateFlowFile", {"generate-ff-custom-text": "keep me"})
    server.await_saved_flow()
    server.kill()
    assert json.loads(cli(server.local.home.root, "status", "--json"))["state"] == "stopped"

    assert cli(server.local.home.root, "up") == f"NiFi is running at {server.access.url}\n"
    assert contents(client, queue) == [b"keep me"]
    assert {fetched, own} <= service_bundles(client)


def test_queues_are_synced_to_disk(server):
    properties = (server.local.home.conf / "nifi.properties").read_text().splitlines()
    assert {f"{key}=true" for key in SYNC_KEYS} <= set(properties)
    with pytest.raises(DcniosError, match="local down"):
        server.local.up(sync=False)


def test_what_was_started_just_before_down_runs_after_up(server, client):
    group = add(client, "root", "process-groups", name="resumed")["id"]
    config = {"autoTerminatedRelationships": ["success"], "schedulingPeriod": "1 min"}
    kind = "org.apache.nifi.processors.standard.GenerateFlowFile"
    processor = add(client, group, "processors", type=kind, config=config)
    path = f"/processors/{processor['id']}"
    assert wait_for(lambda: client.get(path)["component"]["validationStatus"] == "VALID", 60)
    client.put(f"{path}/run-status", {"revision": processor["revision"], "state": "RUNNING"})
    server.local.down()
    server.local.up(sync=False)
    assert wait_for(lambda: Client(server.access).get(path)["component"]["state"] == "RUNNING", 20)
    assert f"{SYNC_KEYS[0]}=false" in (server.local.home.conf / "nifi.properties").read_text()


def test_a_second_home_runs_beside_the_first_on_its_downloads(server, client, tmp_path, monkeypatch, web):
    monkeypatch.setenv("DCNIOS_MAVEN_MIRROR", "no-download-is-needed")
    second = LocalNifi(tmp_path / "second home")
    try:
        simultaneous = [launch(second.home.root, "up", "--heap", "512m") for _ in range(2)]
        outputs, errors = zip(*(process.communicate(timeout=600) for process in simultaneous), strict=True)
        status = json.loads(cli(second.home.root, "status", "--json"))
        assert outputs == (f"NiFi is running at {status['url']}\n",) * 2, errors
        assert "".join(errors).count("Starting NiFi") == 1
        assert (status["state"], status["heap"], status["pid"]) == ("running", "512m", second.pid)
        roots = {one.get("/process-groups/root")["id"] for one in (client, Client(second.access()))}
        assert len(roots) == 2
        with pytest.raises(requests.ConnectionError):
            first_owner = (server.access.certificate, server.access.key)
            web.get(status["url"], cert=first_owner, verify=second.access().ca_file, timeout=30)
        assert len(cli(second.home.root, "logs", "-n", "3").splitlines()) == 3
    finally:
        said = cli(second.home.root, "down")
    assert (said, second.state, server.local.state) == ("NiFi has stopped.\n", "stopped", "running")


def test_a_failed_start_gives_javas_reason(tmp_path):
    with pytest.raises(DcniosError, match=r"NiFi did not start: .*\nIts logs are in"):
        LocalNifi(tmp_path).up(heap="99999999999999999999g")
    assert LocalNifi(tmp_path).state == "stopped"


class TestUi:
    @pytest.fixture
    def link(self, server):
        with launch(server.local.home.root, "ui", "--no-browser", "--group", "some-id") as proxy:
            try:
                yield proxy.stdout.readline().strip()
            finally:
                proxy.terminate()

    @pytest.fixture
    def base(self, link, web):
        """Signs `web` in, and gives the address under which NiFi appears."""
        canvas = re.search(r'url=(.*)/nifi/#/process-groups/some-id"', web.get(link).text)
        return link.partition("/enter/")[0] + canvas[1]

    def test_the_owner_sees_the_ui_and_can_edit(self, base, web):
        assert "<nifi" in web.get(f"{base}/nifi/").text
        label = {"revision": NEW, "component": {"label": "é"}}
        created = web.post(f"{base}/nifi-api/process-groups/root/labels", json=label).json()
        assert created["uri"].startswith(f"{base}/nifi-api/labels/")
        assert web.delete(created["uri"], params={"version": 1}).json()["component"]["label"] == "é"

    def test_the_link_works_once_and_nothing_works_without_the_cookie(self, link, base, web):
        (cookie,) = web.cookies
        assert base.endswith(cookie.path.rstrip("/"))
        assert len(cookie.path) > 20
        web.cookies.clear()
        assert web.get(link).status_code == 403
        assert web.get(f"{base}/nifi-api/flow/about").status_code == 403
        assert web.get(f"{base}/nifi-api/flow/about", cookies={cookie.name: "guess"}).status_code == 403

    def test_other_sites_are_refused_even_with_the_cookie(self, base, web):
        (cookie,) = web.cookies

        def status(headers):
            signed_in = {"Cookie": f"{cookie.name}={cookie.value}"}
            return web.get(f"{base}/nifi-api/flow/about", headers=signed_in | headers).status_code

        assert status({}) == 200
        assert status({"Host": "rebound.example"}) == 421
        assert status({"Origin": "http://other.example"}) == 403
        assert status({"Origin": "null"}) == 403
        assert status({"Sec-Fetch-Site": "same-site"}) == 403
