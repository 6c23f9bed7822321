import json
import re

from tests.sidecar.support import message, run_with_room_for
from tests.sql.support import HOSTILE, records, sent, variables_of


def test_a_table_takes_each_input_whole_and_a_key_makes_redelivery_harmless(database, tmp_path):
    database.sql(
        """CREATE TABLE "a ""t"" %s" (id INTEGER PRIMARY KEY, "x""); :y %(z)s" TEXT, amount NUMERIC(30, 2)
        DEFAULT 7, day DATE)"""
    )
    odd = json.dumps('x"); :y %(z)s')
    first = records(f'{{"ID":1,{odd}:{json.dumps(HOSTILE)},"amount":1.25,"day":"2020-08-20T00:00:00Z"}}')
    second = records(f'{{"id":"2",{odd}:1.50,"day":""}}', '{"id":1,"amount":"2.75"}')
    many = [f'{{"id":{number}}}' for number in range(10, 4000)]
    failing = {
        '{"id":3,"amount":1.005}': "1.005 has more decimals than the column amount",
        '{"id":3.5}': "3.5 has more decimals than the column id",
        '{"id":3,"day":"2020-08-20T10:00:00Z"}': "has a time of day",
        '{"id":3,"a) VALUES (1); --":1}': "has no column",
        '{"amount":1}': "no value for the key id",
    }
    keys = {**database.keys, "table": 'a "t" %s', "key": "id"}
    results = sent(tmp_path, keys, first, first, second, b"", *(records(*many, row) for row in failing))
    assert results[:4] == ["1", "1", "2", "0"]
    for result, reason in zip(results[4:], failing.values(), strict=True):
        assert result.startswith("park: out, record 3991: ") and reason in result
    rows = database.sql('SELECT * FROM "a ""t"" %s" ORDER BY id')
    assert [(id, text, float(amount), str(day)) for id, text, amount, day in rows] == [
        (1, HOSTILE, 2.75, "2020-08-20"),
        (2, "1.50", 7, "None"),
    ]

    (result,) = sent(tmp_path, {**keys, "key": []}, records(*many, '{"id":1}', '{"id":5}'))
    assert re.match("(?i)park: out, record 3991: .*(unique|duplicate)", result)
    assert database.sql('SELECT count(*) FROM "a ""t"" %s"') == [(2,)]

    (result,) = sent(tmp_path, keys, records('{"id":1,"amount":12345678901234567890.12}'))
    if "password" in database.keys:
        assert str(database.sql('SELECT max(amount) FROM "a ""t"" %s"')[0][0]) == "12345678901234567890.12"
    else:
        assert result.startswith("park: out, record 1: SQLite would round the column amount")


def test_statements_run_for_each_record_or_once_per_message(database, tmp_path):
    once = ["CREATE TABLE t (name TEXT UNIQUE, n INTEGER)", "INSERT INTO t VALUES (:name, 0), ('b', 0)"]
    keys = {**database.keys, "statement": [*once, "SELECT nonsense"], "parameters": {"name": "attr.filename"}}
    assert sent(tmp_path, keys, b"\xff")[0].startswith("park: The database says: ")
    if database.keys["url"].startswith("mysql"):
        database.sql("DROP TABLE t")  # MySQL commits a CREATE at once.
    assert sent(tmp_path, {**keys, "statement": once}, b"\xff") == ["2"]

    parameters = {"name": "message.Object.JSON.name", "n": "message.Object.JSON.n"}
    keys = {
        **database.keys,
        "statement": "UPDATE t SET n = n + :n WHERE name = :name",
        "parameters": parameters,
    }
    content = records(json.dumps({"name": HOSTILE, "n": 5}), '{"name":"c","n":1}') + records(
        "{}", type="Other"
    )
    assert "record 3: its type is not Object" in sent(tmp_path, keys, content)[0]
    assert sent(tmp_path, {**keys, "message": "Object"}, content) == ["1"]
    assert database.sql("SELECT * FROM t ORDER BY n") == [("b", 0), (HOSTILE, 5)]


def test_flags_and_times_are_stored_as_the_database_compares_them(database, tmp_path):
    database.sql("CREATE TABLE t (at TIMESTAMP PRIMARY KEY, flag BOOLEAN, hour TIME, n INTEGER)")
    content = records(
        '{"at":"2020-01-01T10:00:00+02:00","flag":false,"hour":"","n":1}',
        '{"at":" 2020-01-01T08:00Z","flag":"TRUE","hour":"","n":2}',
        '{"at":"2020-01-01T09:00:00Z","flag":1,"hour":"","n":" "}',
        '{"at":"2020-01-02","flag":"","hour":"","n":4}',
    )
    keys = {**database.keys, "table": "t", "key": "at"}
    good, bad = sent(tmp_path, keys, content, records('{"at":"2020-01-03","flag":"maybe"}'))
    assert good == "4" and bad.startswith("park: out, record 1: the column flag ")
    query = "SELECT n, hour FROM t WHERE flag AND at < '2020-01-01 12:00:00' ORDER BY at"
    assert database.sql(query) == [(2, None), (None, None)]
    assert database.sql("SELECT n FROM t WHERE flag IS NULL") == [(4,)]


def test_any_statement_runs_for_several_records_and_is_counted(database, tmp_path):
    database.sql("CREATE TABLE t (id INTEGER, square INTEGER)")
    opening = "" if database.keys["url"].startswith("mysql") else "WITH one AS (SELECT 1) "
    keys = {**database.keys, "parameters": {"a": "message.Object.JSON.a"}}
    for statement in (
        "SELECT :a",
        "INSERT INTO t (id) VALUES (:a) RETURNING id",
        f"{opening}UPDATE t SET square = :a * :a WHERE id = :a",
    ):
        assert sent(tmp_path, {**keys, "statement": statement}, records('{"a":200}', '{"a":300}')) == ["2"]
    assert database.sql("SELECT * FROM t ORDER BY id") == [(200, 40000), (300, 90000)]


def test_a_database_that_keeps_answering_is_not_timed_out(postgres, tmp_path):
    keys = {**postgres.keys, "statement": ["SELECT pg_sleep(0.05)"] * 2, "message": "Object", "timeout": 1}
    assert sent(tmp_path, keys, records(*["{}"] * 24)) == ["48"]


def test_nothing_is_committed_while_the_spool_has_no_room_for_passing_on(database, tmp_path):
    database.sql("CREATE TABLE t (id INTEGER)")
    variables = variables_of(tmp_path, "json", sql={**database.keys, "statement": "INSERT INTO t VALUES (1)"})
    frames = [run_with_room_for(100_000, variables, message(bytes(size)))[0] for size in (100_000, 1)]
    assert ([frame.output for frame in frames], database.sql("SELECT * FROM t")) == (["retry", "out"], [(1,)])
