"""What PostgreSQL and MariaDB do beyond storing values: failovers, locks, keys, time zones and TLS."""

from urllib.parse import quote

import pytest

from dcnios.kinds.destinations.sql import KIND, SqlSettings
from tests.sidecar.support import message, run_batch
from tests.sql.support import records, sent, variables_of
from tests.support.leaks import MARKER
from tests.support.mariadb import running_mariadb
from tests.support.postgres import PASSWORD


def fields(*names):
    return {name: f"message.Object.JSON.{name}" for name in names}


def looked_up(folder, keys, *lines):
    """The branch that each line gets, or the verdict."""
    variables = variables_of(folder, "json", {"into": "X", "optional": True, **keys})
    (frame,) = run_batch(variables, message("\n".join(lines).encode()))
    if frame.output != "out":
        return f"{frame.output}: {frame.reason}"
    return [line.partition('"X":')[2][:-2] for line in frame.content.decode().splitlines()]


def test_order_matters_with_a_key_or_statements():
    assert not KIND.can_replace(SqlSettings())
    assert all(KIND.can_replace(SqlSettings({key: ("a",)})) for key in ("key", "statement", "script"))


def test_a_standby_is_retried_during_a_failover(postgres, tmp_path):
    postgres.sql("CREATE TABLE t (id integer)")
    url = postgres.url + "?options=" + quote("-c default_transaction_read_only=on")
    (result,) = sent(tmp_path, {**postgres.keys, "url": url, "table": "t"}, records('{"id":1}'))
    assert result.startswith("retry: ") and "read-only transaction" in result


def test_a_replica_and_a_lock_timeout_are_retried(mariadb, tmp_path):
    mariadb.sql("CREATE TABLE t (id integer PRIMARY KEY, n integer); INSERT INTO t VALUES (1, 0)")
    keys, row = {**mariadb.keys, "table": "t", "key": "id", "timeout": 1}, records('{"id":1,"n":5}')
    with mariadb.connect() as holder:
        holder.cursor().execute("UPDATE t SET n = 1")
        (locked,) = sent(tmp_path, keys, row)
    mariadb.sql("SET GLOBAL read_only = 1")
    try:
        (replica,) = sent(tmp_path, keys, row)
    finally:
        mariadb.sql("SET GLOBAL read_only = 0")
    assert locked.startswith("retry: ") and "Lock wait timeout" in locked
    assert replica.startswith("retry: ") and "read-only" in replica


def test_mysql_stores_a_time_as_the_moment_it_is(mariadb, tmp_path):
    mariadb.sql("CREATE TABLE t (id integer PRIMARY KEY AUTO_INCREMENT, at TIMESTAMP NULL)")
    sent(tmp_path, {**mariadb.keys, "table": "t"}, records('{"id":0,"at":"1970-01-02T02:00:00+02:00"}'))
    assert mariadb.sql("SELECT id, UNIX_TIMESTAMP(at) FROM t") == [(0, 86400)]


def test_a_key_never_updates_the_row_of_another_unique_key(database, tmp_path):
    database.sql("CREATE TABLE t (id integer PRIMARY KEY, mail varchar(9) UNIQUE, n integer)")
    keys = {**database.keys, "table": "t", "key": "id"}
    rows = [f'{{"id":{id},"mail":"m{id}","n":{n}}}' for n in (0, 1) for id in range(20)]
    good, bad = sent(tmp_path, keys, records(*rows), records(*rows, '{"id":99,"mail":"m3","n":7}'))
    assert good == "40" and bad.startswith("park: out, record 41: ") and "mail" in bad.partition("\n")[0]
    assert database.sql("SELECT count(*), min(n), max(n) FROM t") == [(20, 1, 1)]
    (result,) = sent(tmp_path, {**keys, "key": "n"}, records('{"id":99,"n":1}'))
    assert result.startswith("park: ") and "unique" in result.lower()


def test_the_database_s_error_names_the_record_and_column(database, tmp_path):
    database.sql("CREATE TABLE t (id integer, amount integer NOT NULL)")
    content = records(*(f'{{"id":{n},"amount":{"null" if n == 1727 else n}}}' for n in range(1, 4000)))
    statement = {"statement": "INSERT INTO t VALUES (:id, :amount)", "parameters": fields("id", "amount")}
    for keys in ({"table": "t"}, statement):
        (result,) = sent(tmp_path, {**database.keys, **keys}, content)
        assert result.startswith("park: out, record 1727: The database says: ")
        assert "amount" in result.partition("\n")[0] and result.endswith('{"id":1727,"amount":null}}}')
    assert database.sql("SELECT count(*) FROM t") == [(0,)]


def test_a_table_that_cannot_undo_is_refused(mariadb, tmp_path):
    mariadb.sql("CREATE TABLE t (id integer PRIMARY KEY) ENGINE=MyISAM")
    content = records('{"id":1}', '{"id":2}', '{"id":3}', '{"id":1}')
    assert "ENGINE=InnoDB" in sent(tmp_path, {**mariadb.keys, "table": "t"}, content)[0]
    keys = {**mariadb.keys, "statement": "INSERT INTO t VALUES (:id)", "parameters": fields("id")}
    assert "ENGINE=InnoDB" in sent(tmp_path, keys, content)[0]
    assert mariadb.sql("SELECT * FROM t") == []


def test_an_update_converts_and_compares_as_its_columns_do(database, tmp_path):
    binary = "bytea" if "postgres" in database.keys["url"] else "varbinary(9)"
    database.sql(f"CREATE TABLE t (id {binary}, price decimal(6, 2), n integer)")
    sent(tmp_path, {**database.keys, "table": "t"}, records('{"id":"AP8=","n":0}'))
    statement = "UPDATE t SET price = :price, n = n + 1 WHERE t.id = :id AND (n >= :low OR :low IS NULL)"
    keys = {**database.keys, "statement": statement, "parameters": fields("id", "price", "low")}
    good, bad = sent(tmp_path, keys, *(records(f'{{"id":"AP8=","price":{p}}}') for p in ("1.25", "1.255")))
    assert good == "1" and "1.255 has more decimals than the column price" in bad


@pytest.mark.parametrize("name", ["postgres", "mariadb"])
def test_a_lookup_compares_a_time_with_its_offset(name, request, tmp_path):
    database = request.getfixturevalue(name)
    database.sql(
        "CREATE TABLE t (id integer, at timestamp); CREATE TABLE u (id integer, name text);"
        "INSERT INTO t VALUES (1, '2020-01-01 08:00:00'), (2, '2020-01-01 10:00:00');"
        "INSERT INTO u VALUES (1, 'eight'), (2, 'ten')"
    )
    query = "SELECT name FROM u JOIN t AS x ON x.id = u.id WHERE x.at = :at; -- It ends here."
    times = (f'{{"at":"2020-01-01T10:00:00+0{hour}:00"}}' for hour in (2, 1, 0))
    keys = {**database.keys, "query": query, "parameters": fields("at")}
    assert looked_up(tmp_path, keys, *times) == ['{"name":"eight"}', "", '{"name":"ten"}']


def test_each_of_many_lookups_gets_its_own_row(database, tmp_path):
    database.sql(
        f"CREATE TABLE t (id integer); INSERT INTO t VALUES ({'), ('.join(map(str, range(0, 600, 3)))})"
    )
    keys = {**database.keys, "query": "SELECT id FROM t WHERE id = :id", "parameters": fields("id")}
    found = looked_up(tmp_path, keys, *(f'{{"id":{id}}}' for id in range(600)))
    assert found == ["" if id % 3 else f'{{"id":{id}}}' for id in range(600)]


def test_slow_lookups_after_quick_ones_are_not_timed_out_together(postgres, tmp_path):
    query = "SELECT :id AS id, pg_sleep(CASE WHEN :id >= 95 THEN 0.5 ELSE 0 END) IS NULL AS slept"
    keys = {**postgres.keys, "query": query, "parameters": fields("id"), "timeout": 1}
    found = looked_up(tmp_path, keys, *(f'{{"id":{id}}}' for id in range(100)))
    assert found == [f'{{"id":{id},"slept":false}}' for id in range(100)]


def test_a_lookup_works_where_mysql_will_not_describe_a_table(mariadb, tmp_path):
    mariadb.sql("CREATE TABLE t (id integer, day date); INSERT INTO t VALUES (1, '2020-01-02')")
    query = "SELECT EXTRACT(YEAR FROM t.day) AS year FROM t WHERE id = :id"
    keys = {**mariadb.keys, "query": query, "parameters": fields("id")}
    assert looked_up(tmp_path, keys, '{"id":1}') == ['{"year":2020}']


def test_mysql_does_not_match_part_of_a_key(mariadb, tmp_path):
    mariadb.sql("CREATE TABLE t (id integer); INSERT INTO t VALUES (12)")
    keys = {**mariadb.keys, "query": "SELECT id FROM t WHERE id = :id", "parameters": fields("id")}
    result = looked_up(tmp_path, keys, *(f'{{"id":"{id}"}}' for id in (1, 2, "12abc", 3)))
    assert result.startswith('park: Enrich of in, for id = "12abc": The database says: Truncated')


def test_postgres_takes_an_array_as_a_parameter(postgres, tmp_path):
    query = "SELECT 2 = ANY(:ids) AS has, cardinality(:ids::integer[]) AS n"
    keys = {**postgres.keys, "query": query, "parameters": fields("ids")}
    assert looked_up(tmp_path, keys, '{"ids":[1,2]}', '{"ids":[]}') == [
        '{"has":true,"n":2}',
        '{"has":false,"n":0}',
    ]


@pytest.mark.parametrize("columns", [None, {"doc": "message.Row.CSV.doc"}])
def test_a_csv_cell_is_a_json_document(columns, postgres, tmp_path):
    postgres.sql("CREATE TABLE t (doc jsonb)")
    keys = {**postgres.keys, "table": "t", **({"columns": columns} if columns else {})}
    cells = b'{"Row":{"CSV":{"doc":"{\\"a\\": 1}"}}}\n{"Row":{"CSV":{"doc":""}}}\n'
    frames = run_batch(
        variables_of(tmp_path, "csv", sql=keys), message(cells), message(cells.replace(b"1", b"x"))
    )
    assert postgres.sql("SELECT doc FROM t") == [({"a": 1},), (None,)]
    assert "is not JSON, as it must be for the column doc" in frames[1].reason


def test_mysql_on_another_host_needs_verified_tls(tmp_path):
    def verdict(url):
        result = looked_up(tmp_path, {"url": url, "password": PASSWORD, "query": "SELECT 1 AS a"}, "{}")
        assert MARKER not in result
        return result

    with running_mariadb() as server:
        authority = f"ssl_ca={quote(str(server.authority.file))}"
        # This spelling of the loopback address counts as another host, and the certificate lacks it.
        remote = server.url.replace("127.0.0.1", "127.1")
        assert verdict(f"{server.url}?{authority}") == verdict(f"{remote}?ssl_disabled=true") == ['{"a":1}']
        unknown, misnamed = verdict(remote), verdict(f"{remote}?{authority}")
        assert (
            unknown.startswith("park: ") and "certificate verify failed" in unknown and "ssl_ca=" in unknown
        )
        assert misnamed.startswith("park: ") and "mismatch" in misnamed
        server.down()
        assert verdict(server.url).startswith("retry: ")
        server.up(tls=False)
        assert verdict(remote).startswith("park: ") and "SSL is required" in verdict(remote)
