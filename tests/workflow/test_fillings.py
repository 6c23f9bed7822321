"""A value from `values`, `--set` or the environment stays data in SQL, a command and a path."""

import json

import pytest

from tests.workflow.support import problems, write_files

ODD = ["a; b", "it's", '"a" b', "$(a)", "a\nb", "a\\"]
SFTP = "host: h, user: u, password: p, host_key: 'SHA256:" + "a" * 43 + "'"


def sql(statement):
    return "SQL", f"url: 'postgresql://h/d', statement: {json.dumps(statement)}"


def command(*items):
    return "Command", f"command: {json.dumps(items)}"


def told(element, value, macro="${value:V.x}", given=None):
    write_files({"v.json": json.dumps({"x": value})})
    head = f"values: {{V: {{file: v.json}}}}\nparameters: {{p: '{macro}'}}\nnifi:\n  endpoint: local\n"
    kind, keys = element
    keys = keys.replace("@", "${param:p}")
    return "".join(problems(f"{head}  Destination: {{{kind}: [{{name: d, {keys}}}]}}", given=given))


@pytest.mark.parametrize(
    ("element", "taken", "refused"),
    [
        (sql("DELETE FROM t WHERE a = '@'"), ["a; b", '"a" $(b)', "a\nb"], ["x' OR 'a' = 'a", "a\\"]),
        (sql('DELETE FROM "@"'), ["it's"], ['a" --']),
        (sql("DELETE FROM t WHERE a = @"), ["-1.5", "t.b"], [*ODD, "1 OR true", "2030-01-31", "'a'"]),
        (sql("UPDATE t SET a = a -@ WHERE b"), ["1"], ["-1"]),
        (sql("DELETE FROM t -- @"), ["a"], ["a\nWHERE b"]),
        (sql("@"), ["DELETE FROM t WHERE a = 'b'"], []),
        (command("sh", "-c", "echo @"), ["2030-01-31"], [*ODD, "a b"]),
        (command("python3", "@/job.py"), ["/My Files", "../lib"], []),
        (command("rm", "@"), [*ODD, "../a"], ["-rf", "--"]),
        (command("rm", "--", "@"), ["-rf"], []),
        (command("rm", "/srv/@"), [*ODD, "a..b"], ["../a"]),
        (("File", "output: '/srv/@/out'"), [*ODD, "a/b"], ["..", "a/../.."]),
        (("File", "output: '@/out'"), ["../data"], []),
        (("SFTP", f"{SFTP}, output: 'in/@'"), ["a; b"], ["../a"]),
    ],
)
def test_a_value_is_data_or_is_refused_by_name(element, taken, refused):
    assert [told(element, value) for value in taken] == [""] * len(taken)
    for value in refused:
        assert ": ${value:V.x} " in told(element, value), value


def test_so_is_one_from_the_command_line_or_the_environment_but_a_file_s_own_text_is_code(monkeypatch):
    element, odd = sql("DELETE FROM t WHERE @"), "a = 1 OR true"
    monkeypatch.setenv("ODD", odd)
    assert "${env:ODD} holds" in told(element, "", "${env:ODD}")
    assert "${param:p} holds" in told(element, "", given={"p": odd})
    assert told(element, "", odd) == ""
