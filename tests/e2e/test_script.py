from tests.support.leaks import MARKER
from tests.support.project import PARSE, ROOT, statement

SCRIPT = {
    "action": "Script",
    "file": str(ROOT / "tests/scripts/risk.py"),
    "settings": {"limit": 2},
    "secrets": {"key": MARKER},
    "adds": {"Detail.RISK": {"SHARE": "Decimal", "LARGE": "Boolean"}},
}
FILTER = {"action": "Filter", "where": "message.Detail.RISK.LARGE || msgExists(message.Trailer)"}


def test_a_script_changes_records_and_its_failure_names_its_line(project):
    project.put("bad", statement(2).replace(b"1.25", b"0.00"))
    project.put("good", statement(2))
    project.put("leaking", statement(2))
    source = project.file_source(alterations=[PARSE, SCRIPT, FILTER])
    project.deploy({"File": [source]}, {"File": [project.file_destination()]})

    assert project.files("outbox", 1)["good"].decode().splitlines() == [
        '{"Detail":{"BT_IN":{"RECORD_TYPE":"D","DATE":"2020-08-20T00:00:00Z","DESCRIPTION":"row 1",'
        '"DEPOSITS":1.50,"WITHDRAWALS":0.00,"BALANCE":1.25},"RISK":{"SHARE":1.20,"LARGE":true}}}',
        f'{{"Trailer":{{"JSON":{{"file":"good","total":3.00,"key":"{MARKER[::-1]}"}}}}}}',
    ]
    errors = project.files("inbox/error", 4)
    assert errors["bad.error.txt"].startswith(b"Script of inbox, risk.py line 14, record 3: DivisionByZero")
    assert b"ValueError: ***" in errors["leaking.error.txt"]
    assert MARKER not in str(project.engine.api.client.get(f"/process-groups/{project.live().id}/download"))


def test_an_imported_file_travels_and_plan_sees_its_change(project):
    script, rates = project.folder / "fees.py", project.folder / "rates.py"
    script.write_text("import rates\ndef process(record): return {'Line': {'LINES': {'TEXT': rates.RATE}}}")
    rates.write_text("RATE = 'old'")
    steps = [{"action": "Parse", "format": "lines"}, {"action": "Script", "file": "fees.py"}]
    source = project.file_source(alterations=[*steps, {"action": "Write", "format": "lines"}])
    project.deploy({"File": [source]}, {"File": [project.file_destination()]})
    rates.write_text("RATE = 'new'")
    project.put("before", b"x")
    assert project.files("outbox", 1) == {"before": b"old\n"}

    assert "Script.file.rates.py" in project.cli("apply").stdout
    project.put("after", b"x")
    assert project.files("outbox", 2)["after"] == b"new\n"
