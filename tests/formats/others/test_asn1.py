"""Our encoder and decoder against asn1tools's own, on seeded values of every supported type."""

import base64
import io
import json
import random
from datetime import datetime, timedelta

import asn1tools
import pytest

from dcnios.formats.load import compile_reader, compile_writer, load_format
from dcnios.formats.others.asn1.format import asn1_format
from dcnios.sidecar.verdicts import Park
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


def run(function, content):
    output = io.BytesIO()
    function(io.BytesIO(content).read, output.write)
    return output.getvalue()


@pytest.mark.parametrize("tagging", ["EXPLICIT", "IMPLICIT", "AUTOMATIC"])
def test_agrees_with_asn1tools(tagging):
    loaded, peer = asn1_format({"m.asn": MODULE % tagging}), asn1tools.compile_string(MODULE % tagging, "der")
    read_records, write_records = (
        compile_reader(loaded.reader_source()),
        compile_writer(loaded.writer_source()),
    )
    rng = random.Random(tagging)
    values, records = zip(*(sample(rng) for _ in range(60)), strict=True)
    encoded = b"".join(peer.encode("All", value) for value in values)
    lines = run(read_records, encoded)
    assert tuple(map(json.loads, lines.splitlines())) == records
    assert run(write_records, lines) == encoded


def test_damaged_values_are_parked_or_read_back_the_same():
    loaded = asn1_format({"m.asn": MODULE % "AUTOMATIC"})
    read_records, write_records = (
        compile_reader(loaded.reader_source()),
        compile_writer(loaded.writer_source()),
    )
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
    loaded = load_format(folder / "calls.yaml")
    encoded, records = (folder / "calls.ber").read_bytes(), (folder / "calls.jsonl").read_bytes()
    assert run(compile_reader(loaded.reader_source()), encoded) == records
    assert run(compile_writer(loaded.writer_source()), records) == encoded
