"""What an OSCAR job reads of a body, with a real shell."""

import base64
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dcnios.sidecar.connectors.http.escape_oscar_event import escaped
from dcnios.sidecar.host.messages import Park
from tests.support.web import as_a_job_reads

TEXT = st.text(' *?[]\\$()"\n\tan1é-/u', max_size=8)
VALUES = st.recursive(
    TEXT | st.integers(0, 2), lambda each: st.lists(each) | st.dictionaries(TEXT, each), max_leaves=6
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(VALUES, st.sampled_from([{}, {"indent": "\t"}, {"separators": (",", ":"), "ensure_ascii": False}]))
def test_json_keeps_its_values(value, style):
    body = escaped(json.dumps(value, **style).encode())
    assert json.loads(as_a_job_reads(body)) == value
    assert escaped(body) == body


@settings(derandomize=True, deadline=None, max_examples=150)
@given(TEXT)
def test_other_text_arrives_as_it_is_or_is_refused(text):
    body = f"-{text}.".encode()
    try:
        escaped(body)
    except Park:
        return
    assert as_a_job_reads(body) == body + b"\n"


def test_the_shell_does_change_a_body_that_is_not_escaped():
    assert json.loads(as_a_job_reads(b'{"name":"a * b.dat"}')) == {"name": "a 1 a script.sh b.dat"}


def test_base64_may_have_line_breaks():
    body = base64.encodebytes(bytes(range(256)))
    assert base64.b64decode(as_a_job_reads(escaped(body))) == bytes(range(256))


@pytest.mark.parametrize(
    ("body", "reason"),
    [(b'{"a":1}\n{"a":2}\n', "a line break"), (b"\xe9", "not UTF-8"), (b"-n a.", "'-n'"), (b"a\0", "NUL")],
)
def test_the_reason_names_what_would_change(body, reason):
    with pytest.raises(Park, match=reason):
        escaped(body)
