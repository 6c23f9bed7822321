"""Our encoder and decoder against asn1tools's own, on seeded values of every supported type."""

import base64
import io
import json
import random
from datetime import datetime, timedelta
from decimal import Decimal

import asn1tools
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dcnios.compiler.asn1.format import asn1_format
from dcnios.compiler.load import load_format
from dcnios.sidecar.host.messages import Park
from tests.support.project import ROOT

MODULE = """
M DEFINITIONS %s TAGS ::= BEGIN
All ::= [APPLICATION 300] SEQUENCE {
    flag BOOLEAN, number INTEGER, bits BIT STRING, bytes OCTET STRING, nothing NULL,
    oid OBJECT IDENTIFIER, real REAL, colour ENUMERATED { red, green (5), ..., blue (9) },
    text UTF8String, wide BMPString, short UTCTime, long GeneralizedTime,
    either Either, tree Tree, COMPONENTS OF More
}
Either ::= CHOICE { one [7] INTEGER, two [8] IA5String }
Tree ::= SEQUENCE { twigs SEQUENCE OF Tree }
More ::= SEQUENCE { set SET { a BOOLEAN, b INTEGER }, level INTEGER DEFAULT 3 }
END
"""


def sample(rng):
    """A value as asn1tools wants it, and as a record holds it."""

    def tree(depth):
        return {"twigs": [tree(depth - 1) for _ in range(rng.randrange(depth))]}

    content, byte = rng.randbytes(rng.choice([0, 1, 127, 128, 300])), rng.randrange(32) << 3
    moment = datetime(1970, 1, 1) + timedelta(seconds=rng.randrange(2**31))
    either = rng.choice([("one", -128), ("two", "x")])
    same = {
        "flag": rng.random() < 0.5,
        "number": rng.choice([1, -1]) * 2 ** rng.randrange(80) + rng.randint(-1, 1),
        "nothing": None,
        "oid": f"1.3.{rng.randrange(10**6)}.0",
        "real": rng.choice([0.0, 1024.0, rng.randint(-99, 99) / 64]),
        "colour": rng.choice(["red", "green", "blue"]),
        "text": "é\n😀"[: rng.randrange(4)],
        "wide": "Ωx",
        "tree": tree(4),
        "set": {"a": True, "b": 1},
        "level": rng.randint(2, 4),
    }
    time = f"{moment.isoformat()}Z"
    theirs = {"bits": (bytes([byte]), 5), "bytes": content, "short": moment, "long": moment, "either": either}
    ours = {"bits": f"{byte:08b}"[:5], "bytes": base64.b64encode(content).decode(), "either": dict([either])}
    return same | theirs, {"All": {"M": same | ours | {"short": time, "long": time}}}


def functions(loaded):
    return loaded.codec("read_json").read_json, loaded.codec("write").write_json


def run(function, content):
    output = io.BytesIO()
    function(io.BytesIO(content).read, output.write)
    return output.getvalue()


@pytest.mark.parametrize("tagging", ["EXPLICIT", "IMPLICIT", "AUTOMATIC"])
def test_agrees_with_asn1tools(tagging):
    loaded, peer = asn1_format({"m.asn": MODULE % tagging}), asn1tools.compile_string(MODULE % tagging, "der")
    read_records, write_records = functions(loaded)
    rng = random.Random(tagging)
    values, records = zip(*(sample(rng) for _ in range(60)), strict=True)
    encoded = b"".join(peer.encode("All", value) for value in values)
    lines = run(read_records, encoded)
    assert tuple(map(json.loads, lines.splitlines())) == records
    assert run(write_records, lines) == encoded


def test_damaged_values_are_parked_or_read_back_the_same():
    loaded = asn1_format({"m.asn": MODULE % "AUTOMATIC"})
    read_records, write_records = functions(loaded)
    rng = random.Random(1)
    parked = 0
    for _ in range(500):
        damaged = bytearray(run(write_records, json.dumps(sample(rng)[1]).encode()))
        damaged[rng.randrange(len(damaged))] = rng.randrange(256)
        try:
            lines = run(read_records, bytes(damaged))
        except Park:
            parked += 1
        else:
            assert run(read_records, run(write_records, lines)) == lines
    assert parked > 100


def test_the_call_records_round_trip():
    folder = ROOT / "examples" / "call-records"
    read_records, write_records = functions(load_format(folder / "calls.yaml"))
    encoded, records = (folder / "calls.ber").read_bytes(), (folder / "calls.jsonl").read_bytes()
    assert run(read_records, encoded) == records
    assert run(write_records, records) == encoded


READ_REAL, WRITE_REAL = functions(asn1_format({"m.asn": "M DEFINITIONS ::= BEGIN R ::= REAL END"}))


@pytest.mark.parametrize(
    ("content", "number"),
    [
        (b"\x021,50", "1.5"),
        (b"\x0312345678901234567891.E-2", "123456789012345678.91"),
        (b"\x031.E-400", "1E-400"),
        (b"\x80\x00\x20\x00\x00\x00\x00\x00\x01", "9007199254740993"),
    ],
)
def test_a_real_that_no_double_holds_keeps_its_digits(content, number):
    line = run(READ_REAL, bytes([9, len(content)]) + content)
    assert line.decode() == f'{{"R":{{"M":{number}}}}}\n'
    assert run(READ_REAL, run(WRITE_REAL, line)) == line


@settings(derandomize=True, deadline=None)
@given(st.decimals(-(10**30), 10**30, places=12) | st.floats(allow_nan=False, allow_infinity=False))
def test_a_real_reads_back(number):
    line = run(READ_REAL, run(WRITE_REAL, f'{{"R":{{"M":{number}}}}}'.encode()))
    back = json.loads(line, parse_float=Decimal)["R"]["M"]
    assert back == Decimal(str(number))


def test_a_fault_after_megabytes_keeps_its_offset_and_the_records_before_it():
    module = "M DEFINITIONS ::= BEGIN A ::= SEQUENCE OF CHOICE { s OCTET STRING, n [300] INTEGER } END"
    codec = asn1_format({"m.asn": module}).codec("read")
    good = b"\x30\x80\x04\x82\x03\xe0" + bytes(992) + b"\0\0"
    records = []
    with pytest.raises(Park) as raised:
        for batch in codec.read(io.BytesIO(good * 5000 + bytes.fromhex("3006 bf822c02 0200")).read):
            records += batch
    assert len(records) == 5000
    assert (
        str(raised.value)
        == "value 5001, offset 5000006, field [0].n: expected a valid INTEGER, found nothing"
    )


def test_only_what_a_module_says_is_its_identity():
    spellings = ["A ::= INTEGER (1..9)", "A::=INTEGER(1..9) -- A digit.\n", "A ::= INTEGER (1..8)"]
    first, same, other = (
        asn1_format({"m.asn": f"M DEFINITIONS ::= BEGIN {each} END"}).fingerprint for each in spellings
    )
    assert first == same != other
