import pytest

from tests.steps.support import run_group, workflow_text
from tests.support.project import statement

PARSE = "- {action: Parse, format: bank}\n"
FILTER = "- {action: Filter, where: message.Detail.BT_IN.BALANCE > 1}\n"


@pytest.mark.parametrize("alterations", [PARSE, PARSE + FILTER])
@pytest.mark.parametrize("rows", [1, 5, 3000])
def test_a_parsed_message_says_how_many_records_were_read(alterations, rows, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parsed_before = {"dcnios.records": "7"}
    frames = run_group(workflow_text(alterations), "Parse of web", (statement(rows), parsed_before))
    counts = {int(each.attributes["dcnios.records"]) for each in frames if each.output != "emptied"}
    assert counts == {rows + 2}
    assert all(each.content.endswith(b"}\n") for each in frames if each.output == "out")
