import json

import pytest

from tests.partitions.support import outcome
from tests.support.project import until
from tests.support.smtp import Smtp
from tests.support.web import Web
from tests.workflow.support import load

PARSE, WRITE = {"action": "Parse", "format": "csv"}, {"action": "Write", "format": "csv"}
CUSTOMER = "${msg:Row.CSV.customer}"


@pytest.fixture
def smtp(tmp_path):
    with Smtp(tmp_path) as server:
        yield server


def test_each_value_gets_a_message_of_its_own(project, smtp, monkeypatch):
    mail = {"from": "flows@example.org", "to": "${msg:Row.CSV.mail}", "subject": "Rows", "attachment": "rows"}
    web = Web().up()
    sources = [
        project.file_source("inbox", alterations=[PARSE]),
        project.file_source("many", alterations=[PARSE, WRITE]),
        project.file_source("letters", alterations=[PARSE]),
    ]
    destinations = {
        "File": [
            project.file_destination("out", filename=f"{CUSTOMER}/invoices.csv", alterations=[WRITE]),
            project.file_destination("customers", filename=CUSTOMER),
        ],
        "HTTP": [{"name": "api", "url": f"{web.url}/{CUSTOMER}"}],
        "Email": [{"name": "mail", **smtp.keys, **mail, "alterations": [WRITE]}],
    }
    pairs = [("inbox", "out"), ("inbox", "api"), ("many", "customers"), ("letters", "mail")]
    project.deploy({"File": sources}, destinations, [{"from": a, "to": b} for a, b in pairs])
    rows = "customer,n\nb,1\né,2\nb,3\n".encode()
    # More than a thousand values, to need a second bundle.
    many = b"customer,n\n" + b"".join(b"c%d,%d\n" % (number % 1100, number) for number in range(2200))
    project.put("rows.csv", rows)
    project.put("many.csv", many, "many")
    project.put("to.csv", b"mail,n\na@example.org,1\nb@example.org,2\n", "letters")
    project.put("lacking.csv", b"customer,n\nx,1\ny,2\n,3\n", "many")

    files = project.files("out", 2)
    assert files == {
        "b/invoices.csv": b"customer,n\nb,1\nb,3\n",
        "é/invoices.csv": "customer,n\né,2\n".encode(),
    }
    until(lambda: len(web.requests) == 2)
    web.down()
    posted = {
        r.path: [json.loads(line)["Row"]["CSV"]["n"] for line in r.body.splitlines()] for r in web.requests
    }
    assert posted == {"/b": ["1", "3"], "/%C3%A9": ["2"]}
    assert {request.headers["Content-Type"] for request in web.requests} == {"application/x-ndjson"}
    assert project.files("customers", 1100) == {
        f"c{n}": b"customer,n\nc%d,%d\nc%d,%d\n" % (n, n, n, n + 1100) for n in range(1100)
    }
    assert project.files("many/done", 1) == {"many.csv": many}
    assert project.files("inbox/done", 1) == {"rows.csv": rows}
    assert (
        f"record 3 has no value for {CUSTOMER}"
        in project.files("many/error", 2)["lacking.csv.error.txt"].decode()
    )
    until(lambda: len(smtp.mails) == 2)
    assert [(each.recipients, each.attachments["rows"].split()) for each in smtp.mails] == [
        (["a@example.org"], [b"mail,n", b"a@example.org,1"]),
        (["b@example.org"], [b"mail,n", b"b@example.org,2"]),
    ]

    monkeypatch.chdir(project.folder)
    offline, _ = outcome(load(project.file.read_text(encoding="utf-8")), rows)
    assert [content for _, content in offline] == list(files.values())
