import os
import socket

import pytest

from dcnios.sidecar.connectors.mail import LARGEST_ATTACHMENT
from tests.sidecar.support import message, run_batch, run_with_room_for
from tests.support.authority import Authority
from tests.support.smtp import Smtp
from tests.tasks.support import ODD, impatient, refusal, variables_of

MAIL = {"from": "flows@example.org", "to": "ops@example.org", "subject": "Done"}
HEADERS = ["From", "To", "Subject", "Date", "Message-ID", "Auto-Submitted", "Content-Type", "MIME-Version"]


@pytest.fixture
def smtp(tmp_path):
    with Smtp(tmp_path) as server:
        yield server


@pytest.fixture
def send(tmp_path):
    def send(server, *messages, **keys):
        given = {key: value for key, value in {**server.keys, **MAIL, **keys}.items() if value is not None}
        return run_batch(variables_of(tmp_path, "Email", given), *(messages or [message()]))

    return send


def test_a_mail_arrives_whole(send, smtp):
    content = os.urandom(100_000) + b"\n.\r\n"
    keys = {
        "from": "Flüsse <flows@example.org>",
        "to": ['"Ops, night" <ops@example.org>, b@bücher.example', "${attr:owner}@example.org"],
        "cc": "jörg@example.org; ops@example.org",
        "subject": "Größe of ${attr:filename}",
        "body": "漢字\n.\n${attr:filename}",
        "attachment": True,
    }
    [frame] = send(smtp, message(content, {"filename": "März.csv", "owner": "ann"}), **keys)
    [mail] = smtp.mails
    assert (frame.output, frame.content) == ("out", content)
    assert mail.recipients == [
        "ops@example.org",
        "b@xn--bcher-kva.example",
        "ann@example.org",
        "jörg@example.org",
    ]
    assert mail.message["From"] == "Flüsse <flows@example.org>"
    assert [each.display_name for each in mail.message["To"].addresses] == ["Ops, night", "", ""]
    assert (mail.subject, mail.body) == ("Größe of März.csv", "漢字\n.\nMärz.csv")
    assert mail.attachments == {"März.csv": content}


def test_odd_values_stay_in_their_header(send, smtp):
    breaks = [
        "a\r\nBcc: b@example.org",
        "a\u2028b\x85c",
        "=?utf-8?q?a=0ABcc:_b@example.org?=",
        "-x",
        "é" * 900,
    ]
    values = [*ODD, *breaks]
    keys = dict.fromkeys(("subject", "body", "attachment"), "${attr:error}")
    send(smtp, *(message(b"x", {"error": value}) for value in values), **keys)
    assert [mail.body for mail in smtp.mails] == [value.replace("\r", "") for value in values]
    assert [mail.subject for mail in smtp.mails] == [" ".join(v.split()) for v in values[:-1]] + [
        "é" * 249 + "…"
    ]
    assert [(mail.recipients, mail.message.keys()) for mail in smtp.mails] == [([MAIL["to"]], HEADERS)] * len(
        values
    )
    assert [list(mail.attachments.values()) for mail in smtp.mails] == [[b"x"]] * len(values)
    assert [name for mail in smtp.mails for name in mail.attachments if "/" in name or "\n" in name] == []


def test_a_value_cannot_add_a_recipient(send, smtp):
    values = [
        *ODD,
        "a@example.org, b@example.org",
        "a@example.org\n",
        "a@example.org>\r\nRCPT TO:<b@example.org",
    ]
    frames = send(smtp, *(message(b"", {"owner": value}) for value in values), to="${attr:owner}")
    assert [each.reason for each in frames] == [
        f"${{attr:owner}} is {v!r}, which is not one mail address." for v in values
    ]
    assert smtp.mails == []


@pytest.mark.parametrize("tls", ["implicit", "none"])
def test_other_connections_and_logins(send, tmp_path, tls):
    with Smtp(tmp_path, tls, auth_exclude_mechanism=["PLAIN"]) as server:
        send(server)
    assert [mail.subject for mail in server.mails] == ["Done"]


def test_port_465_is_tls_from_the_start(tmp_path):
    variables = variables_of(tmp_path, "Email", {**MAIL, "host": "localhost", "port": 465})
    assert '"tls": "implicit"' in variables["DCNIOS_SETTINGS"]


def test_no_password_is_sent_without_verified_tls(send, smtp, tmp_path):
    others = [None, str(Authority(tmp_path / "other").file)]
    frames = [send(smtp, ca_file=file)[0] for file in others]
    assert all("certificate that is not trusted" in frame.reason for frame in frames)
    with Smtp(tmp_path, "none") as plain:
        frames += send(plain, tls=None) + send(plain, tls="implicit")
    assert "does not offer STARTTLS" in frames[2].reason
    assert "Check 'port' and 'tls'" in frames[3].reason
    assert ([frame.output for frame in frames], smtp.logins, plain.logins) == (["park"] * 4, 0, 0)


def test_refusals_are_retried_or_parked(send, smtp):
    smtp.answers += ["451 Later", "554 Never"]
    smtp.unknown.add("gone@example.org")
    frames = (
        send(smtp, message(), message())
        + send(smtp, password="wrong one")
        + send(smtp, cc="gone@example.org")
    )
    assert [(each.output, each.reason.partition(" refused ")[2]) for each in frames] == [
        ("retry", "the mail: 451 Later"),
        ("park", "the mail: 554 Never"),
        ("park", "the login of flows: 535 Wrong: ***"),
        ("park", "the recipient gone@example.org: 550 No such user"),
    ]
    assert smtp.mails == []


def test_a_server_that_is_down_or_silent_is_retried(send, smtp, tmp_path):
    smtp.down()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        keys = {**smtp.keys, **MAIL, "port": silent.getsockname()[1], "timeout": 2}
        frames = send(smtp) + run_batch(impatient(variables_of(tmp_path, "Email", keys)), message())
    assert [(each.output, "gave no answer" in each.reason) for each in frames] == [("retry", True)] * 2


def test_no_mail_is_sent_while_the_spool_has_no_room_for_passing_on(smtp, tmp_path):
    variables = variables_of(tmp_path, "Email", {**smtp.keys, **MAIL})
    [frame] = run_with_room_for(1000, variables, message(bytes(1000)))
    assert (frame.output, smtp.mails) == ("retry", [])


def test_an_attachment_has_a_limit(send, smtp):
    [frame] = send(smtp, message(bytes(LARGEST_ATTACHMENT + 1)), attachment="a.bin")
    assert (frame.output, smtp.logins) == ("park", 0)
    assert "up to 15 MB" in frame.reason


@pytest.mark.parametrize(
    ("keys", "told"),
    [
        ({"tls": "none", "user": "u", "password": "p"}, "in the clear"),
        ({"user": "u"}, "go together"),
        ({"host": "smtp.example.org:587"}, "only a host's name or address"),
        ({"to": "ops"}, "not 'ops'"),
        ({"to": []}, "Expected a mail address"),
        ({"from": "a@example.org, b@example.org"}, "one sender"),
    ],
)
def test_mistakes(tmp_path, keys, told):
    assert told in refusal(tmp_path, "Email", {**MAIL, "host": "smtp.example.org", **keys})
