from pathlib import Path

import pytest
import yaml

from dcnios.compiler.load import parse_format
from dcnios.errors import InvalidFile
from tests.formats.support import grammar_of
from tests.formats.writing.support import writer_for, written

CASES = yaml.load(Path(__file__).with_name("cases.yaml").read_text(encoding="utf-8"), yaml.BaseLoader)


def expanded(case):
    """Values are repeated, so that there are enough for a run."""
    if "part" not in case:
        return case
    part = f"parts = [${{text}} {{ name = t }}, {case['part']} {{ name = v }}]"
    records = [f'{{"Row":{{"t":"T","v":{value}}}}}' for value in case["values"]] * 5
    output = "".join(f"T,{text}\n" for text in case.get("texts", ())) * 5
    return {**case, "row": part, "records": records, "output": output}


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    case = expanded(CASES[name])
    grammar = parse_format(grammar_of(case), "test.conf").grammar
    records = "\n".join(case["records"]).encode()
    expected = case.get("error") or case["output"].encode("latin-1" if "binary" in case else "utf-8")
    for how in ["each"] if "each" in case else ["json", "values", "doubting"]:
        try:
            outcome = written(writer_for(grammar), records, how, read_size=50)
        except InvalidFile as invalid:
            (outcome,) = (problem.message for problem in invalid.problems)
        assert outcome == expected
