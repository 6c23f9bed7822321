import random

import pytest

from dcnios.kinds.shared.sql_script import split_script
from tests.sidecar.support import message, run_batch
from tests.tasks.support import ODD, refusal, variables_of

SCRIPT = """-- It's a log; one row a file.
BEGIN;
CREATE TABLE IF NOT EXISTS log (name text UNIQUE, "a;b" text);
INSERT INTO log VALUES (:name, 'it''s; 100% :so') /* ; */ ;;
UPDATE log SET "a;b" = "a;b" || '!' WHERE name = :name;
COMMIT
"""
WHOLE = [
    "SELECT ';', \"a;\"\"b\", E'\\';' -- ;\n + 1",
    "DO $body$ BEGIN PERFORM $$;$$; END $body$",
    "CREATE TRIGGER t AFTER INSERT ON a BEGIN SELECT CASE WHEN new.end THEN 1 END; DELETE FROM b; END",
    "create function f() returns int begin atomic select 1; end",
    "CREATE RULE r AS ON INSERT TO a DO (DELETE FROM b; DELETE FROM c)",
    "SELECT CASE WHEN a$b$ THEN 2 */* ; */ 3 END",
    "ROLLBACK TO SAVEPOINT a",
]


@pytest.fixture
def run(tmp_path):
    def run(database, script, *names):
        (tmp_path / "load.sql").write_text(script, encoding="utf-8-sig", newline="\r\n")
        keys = {**database.keys, "script": "load.sql", "parameters": {"name": "attr.filename"}}
        messages = (message(b"any", {"filename": name}) for name in names)
        return run_batch(variables_of(tmp_path, "SQL", keys), *messages)

    return run


@pytest.mark.parametrize("database", ["sqlite", "postgres"], indirect=True)
def test_a_script_runs_with_odd_values_bound(run, database):
    names = [*ODD, "-1", "'); DROP TABLE log; --", ":name %s"]
    frames = run(database, SCRIPT, *names)
    assert [(each.content, each.attributes["row_count"]) for each in frames] == [(b"any", "2")] * len(names)
    assert sorted(database.sql("SELECT * FROM log")) == [(name, "it's; 100% :so!") for name in sorted(names)]


def test_a_script_is_one_transaction(run, database):
    database.sql("CREATE TABLE log (name text)")
    [frame] = run(database, "INSERT INTO log VALUES (:name);\n\n-- Oops\nDELETE FROM missing;", "a")
    assert (frame.output, database.sql("SELECT * FROM log")) == ("park", [])
    assert frame.reason.startswith("load.sql, line 4: The database says:")


def test_dollar_quoting_reaches_postgres(run, postgres):
    script = """CREATE FUNCTION loud(t text) RETURNS text AS $f$
        DECLARE a text[] := ARRAY[t, $$;:x$$]; BEGIN RETURN upper(array_to_string(a[1:2], '')); END;
        $f$ LANGUAGE plpgsql;
        CREATE TABLE log (name text); INSERT INTO log SELECT loud(:name::text)"""
    run(postgres, script, "a")
    assert postgres.sql("SELECT * FROM log") == [("A;:X",)]


def test_statements_come_apart_as_they_were_joined():
    chance = random.Random(8)
    for _ in range(200):
        statements = chance.choices(WHOLE, k=chance.randint(1, 6))
        gaps = [";", " ;\n", ";;", "; -- it's;\n", "/* ' */;/* $$ */"]
        script = "".join(each + chance.choice(gaps) for each in statements[:-1]) + statements[-1]
        assert [each.text for each in split_script(script + chance.choice(["", *gaps]), "a")] == statements


@pytest.mark.parametrize(
    ("script", "told"),
    [
        (b"SELECT 1;\nSELECT 'a;\n", "load.sql, line 2: this ' is never closed"),
        (b"DO $a$ x $b$;", "this $a$ is never closed"),
        (b"SELECT (1;\nSELECT 2;", "line 1: this statement lacks a )"),
        (b"SELECT 1;\ncommit;\nSELECT 2", "line 2: a script is one transaction"),
        (b"/* a /* b */ DELETE FROM t; */", "cannot be nested"),
        (b"\\set a 1", "psql"),
        (b"\nSELECT :other", "line 2: There is no 'other' under 'parameters'"),
        (b"-- nothing", "holds no statement"),
        ("SELECT 1".encode("utf-16"), "Save it as UTF-8"),
        pytest.param(b" " * 500_001, "up to 500 KB", id="large"),
    ],
)
def test_mistakes(tmp_path, script, told):
    (tmp_path / "load.sql").write_bytes(script)
    assert told in refusal(tmp_path, "SQL", {"url": "sqlite:///a.db", "script": "load.sql"})
