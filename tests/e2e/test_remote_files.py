from contextlib import ExitStack

from tests.sidecar.support import put, tree
from tests.support.ftp import Ftp
from tests.support.project import PARSE, statement, until
from tests.support.sftp import PasswordSftp, Sshd


def test_files_pass_from_sftp_and_ftp_to_sftp_across_restarts(project, tmp_path):
    sshd, ftp, target = Sshd(tmp_path / "sshd"), Ftp(tmp_path / "ftp"), PasswordSftp(tmp_path / "target")
    polled = {"input": "in", "stable_seconds": 0, "components": [{"name": "Poll", "seconds": 1}]}
    sources = {
        "SFTP": [{"name": "by sftp", **sshd.keys, **polled, "alterations": [PARSE]}],
        "FTP": [{"name": "by ftp", **ftp.keys, **polled}],
    }
    uploads = [
        {"name": "upload", **target.keys, "output": "out"},
        {"name": "stranger", **target.keys, "output": "never", "host_key": sshd.keys["host_key"]},
    ]
    failed = project.file_destination("failed", filename="${attr:failed_element}")
    connections = [
        {"from": "by sftp", "to": "upload"},
        {"from": "by ftp", "to": "upload"},
        {"from": "upload", "to": "outbox"},
        {"from": "by ftp", "to": "stranger"},
        {"from": "stranger", "to": "failed", "link": "error"},
    ]
    odd = "-a; '$(b)' \"${c}\".txt"
    put(sshd.root / "in", {"good.txt": statement(2), "bad.txt": b"no statement"})
    put(ftp.root / "in", {odd: b"odd"})
    with ExitStack() as servers:
        for server in (sshd, ftp, target):
            servers.callback(server.kill)
            server.up()
        project.deploy(sources, {"SFTP": uploads, "File": [project.file_destination(), failed]}, connections)
        delivered = project.files("outbox", 2)
        assert (delivered[odd], delivered["good.txt"].count(b"\n")) == (b"odd", 4)
        assert tree(target.root / "out") == delivered
        assert project.files("failed", 1) == {"stranger": b"odd"}
        filed = {"done/good.txt", "error/bad.txt", "error/bad.txt.error.txt"}
        until(lambda: set(tree(sshd.root / "in")) == filed and (ftp.root / "in" / "done" / odd).exists())

        sshd.kill()
        target.kill()
        put(sshd.root / "in", {"good.txt": statement(3)})
        until(lambda: "Connection refused" in (project.status("by sftp")["error"] or ""))
        sshd.up()
        until(lambda: project.status("upload")["retrying"] == 1)
        target.up()
        assert project.files("outbox", 3) == tree(target.root / "out")
        until(lambda: set(tree(sshd.root / "in")) == {*filed, "done/good_1.txt"})
        assert project.json("failures", "list") == []


def test_an_old_upload_never_overwrites_a_newer_one(project, tmp_path):
    target = PasswordSftp(tmp_path / "target")
    price = {"output": "out", "filename": "price", "on_collision": "overwrite"}
    project.put("1", b"10")
    project.deploy(
        {"File": [project.file_source()]},
        {"SFTP": [{"name": "upload", **target.keys, **price}], "File": [project.file_destination()]},
        [{"from": "inbox", "to": "upload"}, {"from": "upload", "to": "outbox"}],
    )
    until(lambda: project.status("upload")["retrying"] == 1)
    project.put("2", b"20")
    until(lambda: project.status("upload")["queued"] == 1)
    with ExitStack() as servers:
        servers.callback(target.kill)
        target.up()
        project.files("outbox", 2)
    assert tree(target.root / "out") == {"price": b"20"}
