"""The SQL source's job against real databases."""

import json
import random
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from dcnios.kinds.sources.sql import job
from dcnios.sidecar.codecs.suffixes import renamed
from dcnios.sidecar.connectors.sql import read_rows
from tests.support.polling import Poller, settings_of

SMALL = {"first_page_rows": 3, "poll_bytes": 600, "most_remembered": 5}


@pytest.fixture
def source(tmp_path):
    made = []

    def make(database, limits=(), **keys):
        own = settings_of(tmp_path, "SQL", {**database.keys, "query": "SELECT * FROM t", **keys})
        settings, secrets = job(own, "rows")
        made.append(Poller(read_rows, settings | dict(limits), secrets))
        return made[-1]

    yield make
    for each in made:
        each.end()


def insert(database, rows):
    def spelt(value):
        return "NULL" if value is None else str(value) if isinstance(value, int) else f"'{value}'"

    database.sql("INSERT INTO t VALUES " + ", ".join(f"({', '.join(map(spelt, row))})" for row in rows))


def ids(rows):
    return sorted(row["id"] for row in rows)


def ago(seconds):
    return (datetime.now(UTC) - timedelta(seconds=seconds)).strftime("%Y-%m-%d %H:%M:%S")


def time_table(database):
    database.sql(
        f"CREATE TABLE t (id int, at {'datetime' if 'maria' in str(database).lower() else 'timestamp'})"
    )


def test_ties_late_commits_changes_and_null_cursors_come_once(database, source):
    time_table(database)
    now = ago(1)
    insert(database, [(5, ago(900)), (7, now), (9, now), (1, None)])
    rows = source(database, cursor="at", key="id")
    assert ids(rows.poll(commit=False)) == ids(rows.poll()) == [1, 5, 7, 9]
    assert rows.poll() == []
    assert [frame.output for frame in rows.frames] == ["close"]

    insert(database, [(2, now), (8, now), (3, ago(40)), (4, None)])
    database.sql(f"UPDATE t SET at = '{ago(0)}' WHERE id IN (1, 5)")
    assert ids(rows.poll()) == [1, 2, 3, 4, 5, 8]
    assert rows.poll() == []


def test_a_transaction_that_is_open_during_a_poll_arrives_later(postgres, source):
    postgres.sql("CREATE TABLE t (id serial)")
    rows = source(postgres, cursor="id")
    with postgres.connect() as slow:
        slow.execute("INSERT INTO t DEFAULT VALUES")
        postgres.sql("INSERT INTO t DEFAULT VALUES")
        assert ids(rows.poll()) == [2]
        assert rows.poll() == []
    assert ids(rows.poll()) == [1]
    assert rows.poll() == []


@pytest.mark.parametrize("cursor", ["id", "at"])
def test_a_transaction_that_outlasts_the_overlap_arrives_later(postgres, source, cursor):
    postgres.sql("CREATE TABLE base (id serial, at timestamptz DEFAULT now()); CREATE VIEW t AS TABLE base")
    rows, add = source(postgres, {"overlap": 0}, cursor=cursor), "INSERT INTO base DEFAULT VALUES"
    postgres.sql(add)
    assert ids(rows.poll()) == [1]
    with postgres.connect() as slow:
        slow.execute(add)
        for number in (3, 4, 5):
            postgres.sql(add)
            assert ids(rows.poll() + rows.poll()) == [number]
    assert ids(rows.poll()) == [2]
    assert rows.poll() == [] and "writers" not in rows.values


def test_mariadb_shows_an_open_transaction_to_a_user_who_may_see_processes(mariadb, source):
    time_table(mariadb)
    url = mariadb.url.replace("billing", "boss")
    rows = source(mariadb, {"overlap": 0, "furthest_west": 0}, url=url, cursor="at")
    with mariadb.connect() as slow:
        slow.cursor().execute(f"INSERT INTO t VALUES (1, '{ago(600)}')")
        insert(mariadb, [(2, ago(400)), (3, ago(300))])
        assert ids(rows.poll() + rows.poll()) == [2, 3]
        slow.commit()
    assert ids(rows.poll()) == [1]


def test_a_transaction_on_another_table_holds_no_row_back(postgres, source):
    postgres.sql("CREATE TABLE t AS SELECT generate_series(1, 30) AS id; CREATE TABLE other (id serial)")
    rows = source(postgres, {**SMALL, "overlap": 0.1}, cursor="id")
    with postgres.connect() as slow:
        slow.execute("INSERT INTO other DEFAULT VALUES")
        assert len(rows.drain(waits=True)) == 30


def test_many_rows_with_one_value_are_paged_and_take_no_room(database, source):
    time_table(database)
    insert(
        database, [(number, "2020-02-02 02:02:02") for number in range(60)] + [(None, "2020-02-02 02:02:02")]
    )
    rows = source(database, SMALL, cursor="at", key="id")
    first = rows.poll()
    assert 0 < len(first) < 60 and rows.again  # A page grows if the database was slow to find it.
    assert sorted(str(row["id"]) for row in first + rows.drain()) == sorted([*map(str, range(60)), "None"])
    assert rows.drain() == [] and len(rows.position) < 400


def test_more_recent_rows_than_can_be_remembered_wait_for_the_overlap(sqlite, source):
    sqlite.sql("CREATE TABLE t (id int)")
    insert(sqlite, [(number,) for number in range(0, 60, 2)])
    rows = source(sqlite, {**SMALL, "overlap": 0.6}, cursor="id")
    assert ids(rows.poll()) == [0, 2, 4, 6, 8] and rows.values["is_waiting"]
    insert(sqlite, [(3,), (31,)])
    assert ids(rows.drain(waits=True)) == sorted([3, 31, *range(10, 60, 2)])
    assert not rows.values["is_waiting"]


def test_a_late_row_among_too_many_ties_is_not_lost(sqlite, source):
    sqlite.sql("CREATE TABLE t (id int, day date)")
    insert(sqlite, [(number, "2020-02-02") for number in range(10, 30)])
    rows = source(sqlite, SMALL, cursor="day", key="id")
    assert len(rows.drain()) == 20
    insert(sqlite, [(1, "2020-02-02")])
    assert 1 in ids(rows.drain())
    assert rows.drain() == []


def test_a_row_from_the_future_hides_no_other(sqlite, source):
    time_table(sqlite)
    insert(sqlite, [(1, "2999-01-01T00:00:00Z")])
    rows = source(sqlite, {"overlap": 0}, cursor="at", key="id")
    assert ids(rows.poll() + rows.poll() + rows.poll()) == [1]
    insert(sqlite, [(2, ago(0).replace(" ", "T") + "Z")])
    assert ids(rows.poll() + rows.poll()) == [2]


@pytest.mark.parametrize("keys", [{"key": "id"}, {}], ids=["key", "no key"])
def test_random_writes_within_the_overlap_all_come_once(sqlite, source, keys):
    sqlite.sql("CREATE TABLE t (id int, at text)")
    chance, rows, got, total = random.Random(7), source(sqlite, SMALL, cursor="at", **keys), [], 0
    start = datetime.now(UTC) - timedelta(hours=1)
    for turn in range(12):
        # The table's own clock advances by 20 s, and a row is up to 59 s behind it.
        late = [0, *(chance.choice((0, 0, 20, 59)) for _ in range(chance.randrange(2)))]
        times = (start + timedelta(seconds=20 * turn - each) for each in late)
        insert(sqlite, [(-total - n, f"{each:%Y-%m-%d %H:%M:%S}") for n, each in enumerate(times)])
        total += len(late)
        got += rows.poll()
    assert ids(got + rows.drain()) == list(range(1 - total, 1))


def test_without_a_cursor_each_poll_gives_everything(database, source):
    database.sql("CREATE TABLE t (id int, note varchar(9))")
    insert(database, [(number, "5%") for number in range(40)] + [(None, "5%")])
    query = "SELECT id AS \"100%\" FROM t WHERE note LIKE '5%' -- all\n;"
    for keys in ({}, {"key": "100%"}):
        rows = source(database, SMALL, query=query, **keys)
        assert len(rows.drain()) == len(rows.drain()) == 41
    attributes = rows.outputs("out")[0].attributes
    assert renamed(attributes, ".csv")["filename"].endswith(".csv")
    assert not renamed({**attributes, "filename": "chosen.jsonl"}, ".csv")


def test_a_kept_position_fits_another_key(sqlite, source):
    time_table(sqlite)
    insert(sqlite, [(day, f"2020-01-0{day} 12:00:00") for day in (1, 2, 3)])
    before, after = source(sqlite, cursor="at", key="id"), source(sqlite, cursor="at")
    before.drain()
    after.position = before.position
    assert ids(after.drain()) == [2, 3] and not after.problems


def test_a_position_from_the_user(database, source):
    time_table(database)
    insert(database, [(day, f"2020-01-0{day} 12:00:00") for day in (1, 2, 3)])
    for cursor, start in (("at", "2020-01-02T13:00:00+01:00"), ("id", "2")):
        rows = source(database, cursor=cursor)
        rows.position = json.dumps({"start": start}).encode()
        assert ids(rows.drain()) == [2, 3]
    rows.position = b'{"start": "two"}'
    assert rows.poll() == [] and "is no number" in rows.problems


def test_postgresql_s_values_are_exact(postgres, source):
    columns = {
        "12345678901234567890.1234567890::numeric": Decimal("12345678901234567890.1234567890"),
        "0.00000001::numeric": Decimal("1e-8"),
        "'NaN'::numeric": "NaN",
        "'-Infinity'::float8": "-Infinity",
        "1e300::float8": Decimal("1e300"),
        "'2020-01-02 03:04:05.5+02'::timestamptz": "2020-01-02T01:04:05.500000Z",
        "'2020-01-02 03:04:05'::timestamp": "2020-01-02T03:04:05Z",
        "'infinity'::timestamptz": "infinity",
        "'2020-01-02'::date": "2020-01-02",
        "'1 month'::interval": "P1M",
        r"'\x00ff'::bytea": "AP8=",
        """'{"a": [1.10]}'::jsonb""": {"a": [Decimal("1.10")]},
        "ARRAY[1.50, NULL]": [Decimal("1.50"), None],
        "ARRAY['2020-01-02 03:04:05Z'::timestamptz]": ["2020-01-02T03:04:05Z"],
        """'{"a":1,"a":2}'::json""": '{"a":1,"a":2}',
        "'24:00'::time": "24:00:00",
        "true": True,
        "NULL::int": None,
        "E'é\\n\"😀'": 'é\n"😀',
    }
    query = "SELECT " + ", ".join(f"{text} AS c{number}" for number, text in enumerate(columns))
    (row,) = source(postgres, query=query).poll()
    assert list(row.values()) == list(columns.values())
    assert str(row["c0"]).endswith("890")


def test_mariadb_s_values_and_a_key_of_bytes(mariadb, source):
    mariadb.sql("CREATE TABLE t (id binary(2), price decimal(30,10), at datetime(6), day date, took time)")
    values = "12345678901234567890.123456789, '2020-01-02 03:04:05.5', '2020-01-02', '-30:00:00'"
    mariadb.sql("INSERT INTO t VALUES " + ", ".join(f"(0x{n:02x}ff, {values})" for n in range(20)))
    rows = source(mariadb, {**SMALL, "overlap": 0}, cursor="price", key="ID").drain(waits=True)
    assert len({row["id"] for row in rows}) == len(rows) == 20
    price = Decimal("12345678901234567890.1234567890")
    assert list(rows[0].values()) == ["AP8=", price, "2020-01-02T03:04:05.500000Z", "2020-01-02", "-30:00:00"]


def test_faults_are_reported_and_move_nothing(postgres, source):
    rows = source(postgres, SMALL, cursor="at")
    assert rows.poll() == [] and '"t" does not exist' in rows.problems and not rows.again
    postgres.sql("CREATE TABLE t (id int)")
    assert rows.poll() == [] and "no column at. It has id." in rows.problems
    postgres.sql("ALTER TABLE t ADD at int")
    postgres.sql("INSERT INTO t SELECT n, nullif(n > 1, true)::int FROM generate_series(1, 9) n")
    assert ids(rows.poll()) == [1] and "COALESCE(at, created_at)" in rows.problems
    postgres.down()
    assert rows.poll() == [] and "Cannot connect" in rows.problems and 0 < rows.pause <= 1
    postgres.up()
    postgres.sql("UPDATE t SET at = 1 WHERE id IN (2, 3, 4)")
    assert ids(rows.poll(rows.again)) == list(range(2, 10))
    assert not rows.problems and rows.outputs("notice") and not rows.again


WEST = 5 * 3600


@pytest.mark.parametrize(("limits", "stray"), [({}, WEST / 2), (SMALL, -86_400)], ids=["few", "many"])
def test_local_time_west_of_utc_is_not_hidden_by_later_rows(database, source, limits, stray):
    time_table(database)
    insert(database, [(0, ago(stray)), (1, ago(stray + 99)), (2, ago(WEST))])
    insert(database, [(n, ago(WEST + 900 + n)) for n in range(3, 9)])
    rows = source(database, limits, cursor="at", key="id")
    assert ids(rows.drain()) == list(range(9))
    insert(database, [(9, ago(WEST + 30))])
    assert ids(rows.drain()) == [9]


@pytest.mark.parametrize("limits", [{}, SMALL], ids=["few", "many"])
def test_no_row_is_lost_in_the_hour_that_the_clocks_repeat(sqlite, source, limits):
    """New York's clocks went back at 02:00. With so wide a margin, that night is not over yet."""
    time_table(sqlite)
    insert(sqlite, [(n, f"2024-11-03 0{n // 8}:5{n % 8}:00") for n in range(10)])
    rows = source(sqlite, {**limits, "overlap": 0, "furthest_west": 10**9}, cursor="at", key="id")
    assert ids(rows.drain() + rows.drain()) == list(range(10))
    insert(sqlite, [(10, "2024-11-03 01:00:05")])
    assert ids(rows.drain()) == [10]
    insert(sqlite, [(n, f"2024-11-03 02:{n}:00") for n in range(11, 20)])
    assert ids(rows.drain()) == list(range(11, 20))


def test_rows_that_are_dated_ahead_hide_none_in_a_busy_table_west_of_utc(database, source):
    time_table(database)
    insert(database, [(0, ago(WEST - 7200)), (1, ago(WEST - 3600)), (2, "2999-01-01 00:00:00")])
    insert(database, [(n, ago(WEST + 900 + n)) for n in range(3, 30)])
    rows = source(database, {**SMALL, "most_remembered": 8, "overlap": 0}, cursor="at", key="id")
    assert ids(rows.drain() + rows.drain()) == list(range(30))
    for number in range(30, 40):
        insert(database, [(number, ago(WEST - number))])
        assert ids(rows.drain()) == [number]
