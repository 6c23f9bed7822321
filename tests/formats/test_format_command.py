"""`format check` and `format parse`, run as a user runs them."""

import subprocess
import sys

from tests.formats.support import BANK_GRAMMAR, STATEMENT

FORMAT = [sys.executable, "-m", "dcnios", "format"]
MANY_ROWS = b"H;x\n" + b"D;20-Aug-2020;Rent;0.00;1.00;2.00\n" * 20_000


def run(*arguments, stdin=b""):
    done = subprocess.run([*FORMAT, *arguments], input=stdin, capture_output=True, check=False)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def test_parse_reads_a_file_or_standard_input():
    status, records, errors = run("parse", BANK_GRAMMAR, STATEMENT)
    assert (status, errors) == (0, "")
    assert records.splitlines()[3] == (
        '{"Detail":{"BT_IN":{"RECORD_TYPE":"D","DATE":"2020-08-24T00:00:00Z","DESCRIPTION":"Café Olé",'
        '"DEPOSITS":0.00,"WITHDRAWALS":7.40,"BALANCE":3205.35}}}'
    )
    assert run("parse", BANK_GRAMMAR, stdin=STATEMENT.read_bytes()) == (0, records, "")


def test_parse_prints_nothing_if_the_last_record_is_bad():
    assert run("parse", BANK_GRAMMAR, stdin=MANY_ROWS + b"T;many\n") == (
        1,
        "",
        'error: line 20002, column 3, field Trailer.RECORD_COUNT: expected an integer, found "many"\n'
        "  T;many\n    ^\n",
    )


def test_a_closed_pipe_is_quiet(tmp_path):
    (tmp_path / "long.txt").write_bytes(MANY_ROWS + b"T;20000\n")
    command = [*FORMAT, "parse", BANK_GRAMMAR, tmp_path / "long.txt"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b'{"Header"')
        process.stdout.close()
        assert process.stderr.read() == b""


def test_missing_files_are_named(tmp_path):
    absent = tmp_path / "absent"
    assert run("parse", BANK_GRAMMAR, absent) == (1, "", f"error: {absent}: No such file or directory\n")
    assert run("check", absent) == (1, "", f"{absent}: error: Cannot read it: No such file or directory.\n")


def test_check_accepts_a_grammar_saved_on_windows(tmp_path):
    grammar = tmp_path / "bank.conf"
    grammar.write_text(BANK_GRAMMAR.read_text(encoding="utf-8"), encoding="utf-8-sig", newline="\r\n")
    assert run("check", grammar) == (0, f"{grammar} is valid. Message types: Header, Detail, Trailer.\n", "")


def test_check_lists_mistakes_on_standard_error(tmp_path):
    grammar = tmp_path / "bad.conf"
    grammar.write_text("format { name = N, target-namespace = N }")
    assert run("check", grammar) == (1, "", f"{grammar}:1:1: error: start-element: This key is required.\n")
