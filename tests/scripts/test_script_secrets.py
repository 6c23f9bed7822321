"""However a script's exception spells a secret, its reason does not."""

import pytest

from dcnios.sidecar.host.messages import Park
from tests.scripts.support import run, workflow

SECRET = "Zq7hunter é/wombat+K9"
RECORD = '{"R":{"account":"AC-20931"}}'
HEAD = "import base64, json, os, urllib.parse\ndef process(record, context):\n  s = context.secrets['key']\n"


def reason_of(statement, monkeypatch, secret=SECRET):
    text = workflow(f"{HEAD}  {statement}\n  return record", {"secrets": {"key": secret}})
    with pytest.raises(Park) as failure:
        run(text, [RECORD], monkeypatch)
    return str(failure.value).splitlines()[0].partition("line 4, record 1: ")[2]


@pytest.mark.parametrize(
    "spelling",
    [
        "s",
        "s.encode()",
        "s.encode('utf-16')",
        "s.encode().hex()",
        "s.encode().hex(' ')",
        "list(s.encode())",
        "list(s)",
        "s[3:9]",
        "s[:3]",
        "s[::-1]",
        "s.upper()",
        "s.split()",
        "json.dumps(s)",
        "urllib.parse.quote(s)",
        "base64.b64encode(b'me:' + s.encode())",
        "base64.b32encode(s.encode())",
        "int.from_bytes(s.encode(), 'big')",
        "[value for name, value in os.environ.items() if 'DCNIOS_SECRET' in name]",
    ],
)
def test_no_spelling_of_a_secret_is_shown(spelling, monkeypatch):
    kind, _, shown = reason_of(f"raise ValueError({spelling})", monkeypatch).partition(": ")
    assert kind == "ValueError" and not shown.replace("b'", "").strip("*[]',\" =")


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("int(s.encode())", "ValueError: invalid literal for int() with base 10: b'*** ***'"),
        ("record['R']['DEPOSIT_2']", "KeyError: 'DEPOSIT_2'"),
        ("None + 1", "TypeError: unsupported operand type(s) for +: 'NoneType' and 'int'"),
        ("raise OSError('HTTP Error %d for ' % (400 + 1) + record['R']['account'])", "401 for AC-20931"),
        ("raise type('Odd', (Exception,), {'__str__': lambda _: int(s)})()", "Odd"),
    ],
)
def test_the_rest_of_a_reason_is_kept(statement, reason, monkeypatch):
    assert reason_of(statement, monkeypatch).endswith(reason)


def test_nor_is_a_secret_shown_once_it_is_decoded(monkeypatch):
    assert reason_of("{}[base64.b64decode(s)]", monkeypatch, "3q2+7wBrZXk=") == "KeyError: b'***'"
