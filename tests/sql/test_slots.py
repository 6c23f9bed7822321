"""Which column a statement stores each parameter in, or compares it with."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dcnios.kinds.shared.sql_text import Statement

WORDS = "INSERT INTO t . a AS VALUES ( ) , :p = SET UPDATE FROM WHERE ':q' -- \n ; :: [ ] ANY CASE END"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('INSERT INTO s."T" AS x (a, "B") VALUES (:p, f(1, :p)), (1, :p)', ["stored T.a", "", "stored T.B"]),
        ("REPLACE INTO `t` VALUES (NULL, :p, :p + 1)", ["stored t.1", ""]),
        ("INSERT INTO t (a) VALUES (1) ON CONFLICT (a) DO UPDATE SET b = :p", ["stored t.b"]),
        ("INSERT INTO t (a) VALUES (1) ON DUPLICATE KEY UPDATE b = :p, c = c + :p", ["stored t.b", ""]),
        ("UPDATE OR IGNORE t SET a = f(1, 2), b = :p WHERE c >= :p", ["stored t.b", "compared t.c"]),
        ("UPDATE t SET a = CASE WHEN b = :p THEN 1 END, c = (d = :p)", ["compared t.b", "compared t.d"]),
        ("SELECT 1 FROM t x JOIN u ON u.a = :p AND b = :p", ["compared u.a", "compared t|u.b"]),
        ("DELETE FROM t WHERE 1 + a = :p OR a = :p * 2 OR a = :p::date", ["", "", ""]),
        ("SELECT a = ANY(:p), :p::int[], CAST(:p AS text[])", ["array ."] * 3),
    ],
)
def test_plain_forms_are_recognised(text, expected):
    def shown(slot):
        return slot.use and f"{slot.use} {'|'.join(name for _, name in slot.tables)}.{slot.column}"

    assert list(map(shown, Statement(text).sql.slots)) == expected


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(st.lists(st.sampled_from(WORDS.split(" ")), max_size=25))
def test_any_text_is_kept_whole_with_a_slot_for_each_parameter(words):
    statement = Statement(" ".join(["INSERT", *words, "\nEND"]))
    sql = statement.sql
    assert ":p".join(sql.texts) == statement.text
    assert [slot.parameter for slot in sql.slots] == statement.parameters
