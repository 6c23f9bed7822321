import re

import pytest

from dcnios.sidecar.types.exact_json import decode, encode
from tests.sidecar.support import message, run_batch
from tests.sql.support import variables_of

HOSTILE = "x' OR '1'='1 -- :id %s \\ \"é\""
LABEL = {"label": "message.Detail.BT_IN.DESCRIPTION"}
TYPES = """namespace: Own
types:
  Payee: {sequence: {ID: Long, Rate: Decimal, since: Date, active: Boolean}}
messages: {Detail.PAYEE: Payee}
"""


def statement(*labels):
    details = "".join(f"D;20-Aug-2020;{label};1.50;0.00;2.00\n" for label in labels)
    return message(f"H;s\n{details}T;{len(labels)}\n".encode())


def enriched(folder, keys, *messages, **more):
    """For each message, its details' branches as JSON, or its verdict."""
    variables = variables_of(folder, "bank", {"into": "PAYEE", "parameters": LABEL, **keys}, **more)
    results = []
    for frame in run_batch(variables, *messages):
        if frame.output != "out":
            results.append(f"{frame.output}: {frame.reason.splitlines()[0]}")
            continue
        header, *details, trailer = map(decode, frame.content.decode().splitlines())
        assert list(header["Header"]) == list(trailer["Trailer"]) == ["BT_IN"]
        results.append([encode(each["Detail"].get("PAYEE")) for each in details])
    return results


def test_a_query_finds_one_typed_row_for_each_record(database, tmp_path):
    database.sql(
        f"""CREATE TABLE payees (id INTEGER, label TEXT, rate NUMERIC(2, 1), since DATE, active BOOLEAN);
        INSERT INTO payees VALUES (1, 'a', 0.1, '2020-01-02', true), (2, '{HOSTILE.replace("'", "''")}',
        NULL, NULL, false), (3, 'twice', 1, NULL, true), (4, 'twice', 1, NULL, true),
        (5, 'b', 1, NULL, NULL)"""
    )
    (tmp_path / "types.yaml").write_text(TYPES)
    query = "SELECT * FROM payees WHERE label = :label AND label <> ' :x \\:y 5%' -- :z"
    keys, formats = {**database.keys, "query": query}, {"own": "types.yaml"}
    first = '{"ID":1,"Rate":0.1,"since":"2020-01-02","active":true}'
    second = '{"ID":2,"Rate":null,"since":null,"active":false}'
    inputs = statement(*["a", HOSTILE] * 1500), statement(*["a"] * 2999, "none"), statement("twice")
    assert enriched(tmp_path, keys, *inputs, formats=formats) == [
        [first, second] * 1500,
        "park: Enrich of in, record 3001: for label = \"none\", there is no row, and 'optional' is not set",
        'park: Enrich of in, record 2: for label = "twice", there is more than one row',
    ]
    keys = {
        **database.keys,
        "query": "SELECT p.id AS Code FROM payees p WHERE label = :label",
        "optional": True,
    }
    assert enriched(tmp_path, keys, statement(*["none", "b"] * 50)) == [["null", '{"Code":5}'] * 50]


def test_postgres_values_stay_exact_and_a_lookup_is_made_once_per_input(postgres, tmp_path):
    query = """SELECT :amount::numeric + 12345678901234567890.10 AS sum, :day::timestamp AS day,
        '{"a": 1.10}'::jsonb AS json, '\\x00ff'::bytea AS bytes, ARRAY[1, 2] AS list, random() AS once"""
    parameters = {"amount": "message.Detail.BT_IN.DEPOSITS", "day": "message.Detail.BT_IN.DATE"}
    keys = {**postgres.keys, "query": query, "parameters": parameters}
    (first,), (second,) = map(set, enriched(tmp_path, keys, *[statement(*"ab" * 2000)] * 2))
    assert first != second
    assert first.startswith(
        '{"sum":12345678901234567891.60,"day":"2020-08-20T00:00:00Z","json":{"a":1.10},"bytes":"AP8=","list":[1,2]'
    )


def test_a_lookup_changes_and_creates_nothing(database, tmp_path):
    database.sql("CREATE TABLE t (a TEXT)")
    keys = {**database.keys, "query": "INSERT INTO t VALUES (:label) RETURNING a"}
    (verdict,) = enriched(tmp_path, keys, statement("a"))
    assert verdict.startswith("park: ") and re.search("(?i)read.?only", verdict)
    (verdict,) = enriched(tmp_path, {"url": "sqlite:///no.db", "query": "SELECT :label"}, statement("a"))
    assert verdict == f"park: Enrich of in: There is no SQLite database {tmp_path}/no.db."
    assert not (tmp_path / "no.db").exists()


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        (b"label,id,rate,since,active\na,1,0.10,2020-01-02,true\n", {}),
        (
            b"\xef\xbb\xbfLabel; ID; RATE; Since; Active;\r\n;;;;;\r\n"
            b'"a "; 1; 0.10; 2020-01-02; TRUE;\r\n\r\n',
            {"separator": ";"},
        ),
    ],
)
def test_a_table_as_people_save_it(content, keys, tmp_path):
    (tmp_path / "payees.csv").write_bytes(content)
    (tmp_path / "types.yaml").write_text(TYPES)
    keys = {"table": "payees.csv", "optional": True, **keys}
    assert enriched(tmp_path, keys, statement("a", "b"), formats={"own": "types.yaml"}) == [
        ['{"ID":1,"Rate":0.10,"since":"2020-01-02","active":true}', "null"]
    ]


def test_a_number_matches_a_table_by_value(tmp_path):
    (tmp_path / "bands.csv").write_text("amount,band\n1.5,low\n15,high\n")
    keys = {"table": "bands.csv", "parameters": {"amount": "message.Detail.BT_IN.DEPOSITS"}}
    assert enriched(tmp_path, keys, statement("a")) == [['{"amount":"1.5","band":"low"}']]


def test_a_stub_answers_in_place_of_the_database(tmp_path):
    keys = {"url": "oracle://nobody@127.0.0.1/none", "query": "SELECT id FROM payees WHERE label = :label"}
    rows = [{"label": "a", "id": 1}, {"label": 7, "id": 2}]
    assert enriched(tmp_path, keys, statement("7", "a"), stub=rows) == [['{"id":2}', '{"id":1}']]
    assert enriched(tmp_path, keys, statement("7", "a"), stub=[{"id": "x"}]) == [['{"id":"x"}'] * 2]


def test_days_times_and_decimals_are_bound_as_what_they_are(database, tmp_path):
    database.sql(
        "CREATE TABLE t (day DATE, at TIMESTAMP); INSERT INTO t VALUES ('2020-08-21', '2020-08-20 00:00:00')"
    )
    time = "message.Detail.BT_IN.DATE"
    keys = {
        **database.keys,
        "query": "SELECT round(:whole / 2, 1) AS half FROM t WHERE day = :day AND at = :at",
        "parameters": {"day": f"dtAddDays(toDate({time}), 1)", "at": time, "whole": "toDecimal(7)"},
    }
    assert enriched(tmp_path, keys, statement("a")) == [['{"half":3.5}']]


def test_a_database_without_an_encoding_gives_text(postgres, tmp_path):
    with postgres.connect(autocommit=True) as connection:
        connection.execute("CREATE DATABASE plain ENCODING SQL_ASCII TEMPLATE template0")
    url = postgres.url.removesuffix("postgres") + "plain"
    keys = {**postgres.keys, "url": url, "query": "SELECT :label::text AS name"}
    assert enriched(tmp_path, keys, statement("é")) == [['{"name":"é"}']]


def test_a_branch_that_is_there_is_not_replaced(tmp_path):
    (tmp_path / "t.csv").write_text("id,name\n1,Ada\n")
    keys = {"table": "t.csv", "into": "CSV", "parameters": {"id": "message.Row.CSV.id"}}
    (frame,) = run_batch(variables_of(tmp_path, "csv", keys), message(b"id,amount\n1,5\n"))
    assert frame.output == "park" and "record 1: it has a branch CSV, which would be lost" in frame.reason


def test_a_flag_matches_a_table_however_it_is_spelt(tmp_path):
    (tmp_path / "t.csv").write_text("paid,fee\nYes,0\n0,5\n")
    keys = {"table": "t.csv", "parameters": {"paid": 'message.Detail.BT_IN.DESCRIPTION == "a"'}}
    assert enriched(tmp_path, keys, statement("a", "b")) == [
        ['{"paid":"Yes","fee":"0"}', '{"paid":"0","fee":"5"}']
    ]
