import pytest

from dcnios.local.instance import LocalNifi
from dcnios.nifi.client import Access
from tests.support.authority import Authority
from tests.support.logins import SINGLE_USER_BUNDLE, SingleUser, basic_proxy, generated_login
from tests.support.project import Engine, Project, run_cli


def use_it(access, folder):
    project = Project(Engine(access), folder)
    project.deploy({"File": [project.file_source()]}, {"File": [project.file_destination()]})
    project.put("a", b"logged in")
    assert project.files("outbox", 1) == {"a": b"logged in"}
    flags = [f"--host={access.url}", f"--user={access.user}", f"--ca-file={access.ca_file}"]
    schedule = [
        "changeSchedule",
        *flags,
        f"--processGroup={project.name}/inbox",
        "--component=Poll",
        "--seconds=10",
    ]
    assert "every 10 s" in run_cli(*schedule, f"--password={access.password}").stdout
    assert "refused the" in run_cli(*schedule, "--password=wrong", status=1).stderr
    project.cli("delete")
    assert access.password not in project.output


def test_basic_through_a_proxy(engine, tmp_path):
    if engine.login.keys() & {"user", "token"}:
        pytest.skip("the proxy cannot log in to this NiFi")
    authority, user, password = Authority(tmp_path / "ca"), "zoë", "pass wörd"
    with basic_proxy(tmp_path / "nginx", engine.login, authority, user, password) as url:
        use_it(Access(url, user, password, ca_file=str(authority.file)), tmp_path / "project")


def test_nifi_s_own_single_user_login(engine, tmp_path):
    engine.require_control()
    if engine.version < (2,) or engine.server.local.add_bundles([SINGLE_USER_BUNDLE]):
        pytest.skip(f"NiFi {engine.server.version} lacks the bundle {SINGLE_USER_BUNDLE}")
    bundles = tmp_path / "bundles"
    bundles.mkdir()
    for bundle in engine.server.local.home.extensions.rglob(f"*{SINGLE_USER_BUNDLE}*.nar"):
        (bundles / bundle.name).write_bytes(bundle.read_bytes())
    nifi = LocalNifi(tmp_path / "nifi", SingleUser())
    try:
        owner = nifi.up(heap="512m", extensions=[bundles])
        use_it(
            Access(owner.url, ca_file=owner.ca_file, **generated_login(nifi.log_folder)), tmp_path / "project"
        )
    finally:
        nifi.down()
