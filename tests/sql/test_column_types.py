"""Loads each case of column_types.yaml into a real database, and looks it up again."""

from pathlib import Path

import pytest
import yaml

from tests.sidecar.support import message, run_batch
from tests.sql.support import records, sent, variables_of

TYPES = yaml.safe_load(Path(__file__).with_name("column_types.yaml").read_text(encoding="utf-8"))
OWN_TYPES = "CREATE TYPE mood AS ENUM ('sad', 'ok'); CREATE DOMAIN cents AS numeric(8, 2);"


def cases_of(name):
    types = [*TYPES["shared"].items(), *TYPES[name].items()]
    columns = ", ".join(f"c{number} {type}" for number, (type, _) in enumerate(types))
    cases = [(f"c{number}", type, *case) for number, (type, own) in enumerate(types) for case in own]
    return columns, cases


@pytest.mark.parametrize("way", ["table", "statement"])
@pytest.mark.parametrize("name", ["sqlite", "postgres", "mariadb"])
def test_a_value_comes_back_as_it_was_or_is_refused_with_its_column(name, way, request, tmp_path):
    database = request.getfixturevalue(name)
    columns, cases = cases_of(name)
    database.sql(f"{OWN_TYPES * (name == 'postgres')} CREATE TABLE t (id integer, {columns})")
    names = ["id", *dict.fromkeys(column for column, *_ in cases)]
    keys = {"table": "t"}
    if way == "statement":
        keys = {
            "statement": f"INSERT INTO t VALUES ({', '.join(f':{each}' for each in names)})",
            "parameters": {each: f"message.Object.JSON.{each}" for each in names},
        }
    # Several rows are converted together, and one row by itself, so each case is sent in both ways.
    inputs = [
        records(*[f'{{"id":{id},"{column}":{value}}}'] * 3) for id, (column, _, value, _) in enumerate(cases)
    ]
    results = sent(tmp_path, {**database.keys, **keys}, *inputs)

    lookup = {"query": "SELECT * FROM t WHERE id = :id LIMIT 1 OFFSET 2", "into": "ROW", "optional": True}
    lookup |= {**database.keys, "parameters": {"id": "message.Object.JSON.id"}}
    asked = (message(f'{{"id":{id}}}'.encode()) for id in range(len(cases)))
    found = run_batch(variables_of(tmp_path, "json", lookup), *asked)
    wrong = []
    for (column, type, value, expected), result, frame in zip(cases, results, found, strict=True):
        row = frame.content.decode()
        if expected.startswith("!"):
            reason = result.partition("\n  {")[0]
            is_right = all(part in reason for part in ("park: out, record 1: ", column, expected[1:]))
        else:
            is_right = result == "3" and any(f'"{column}":{expected}{end}' in row for end in ",}")
        if not is_right:
            wrong.append(f"{type} {value}: {result[:200]} {row.partition(f'{column}')[2][:50]}")
    assert not wrong, "\n".join(wrong)
