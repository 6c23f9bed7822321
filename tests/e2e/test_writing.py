import sys

import yaml

from tests.support.project import ROOT, run_cli, until

EXAMPLES = ROOT / "examples"
FORMATS = {
    "payments": "payments/payments.conf",
    "lab": "lab-results/lab-results.conf",
    "frames": "telemetry/telemetry.conf",
    "calls": "call-records/calls.yaml",
}
ORDERS = (EXAMPLES / "payments/orders.txt").read_bytes()
FRAMES = (EXAMPLES / "telemetry/frames.bin").read_bytes()
CALLS = (EXAMPLES / "call-records/calls.ber").read_bytes()
RESULTS = (EXAMPLES / "lab-results/results.txt").read_bytes()


def step(action, name, **keys):
    return {"action": action, "format": name, **keys}


def merge(messages):
    return {"action": "Merge", "maxMessages": messages}


def test_the_examples_pass_through_parse_split_and_write(project):
    chains = {
        "payments": [step("Parse", "payments"), step("Write", "payments")],
        "frames": [step("Parse", "frames"), {"action": "Split", "size": 2}, step("Write", "frames")],
        "lab": [step("Parse", "lab"), {"action": "Split"}, merge(1200), step("Write", "lab")],
        "calls": [step("Parse", "calls"), step("Write", "calls")],
        "each": [step("Write", "lab", each=True), merge(1200)],
    }
    sources = [project.file_source(name, alterations=chain) for name, chain in chains.items()]
    # This Python has asn1tools.
    project.write({"File": sources}, {"File": [project.file_destination()]}, python=sys.executable)
    content = yaml.safe_load(project.file.read_text(encoding="utf-8"))
    content["formats"] = {name: str(EXAMPLES / path) for name, path in FORMATS.items()}
    project.file.write_text(yaml.safe_dump(content), encoding="utf-8")

    # More than a thousand, to need both stages of a split.
    report = b"".join(RESULTS.replace(b"W-", b"%d-" % number) for number in range(400))
    project.put("report", report, "lab")
    project.put("orders", ORDERS, "payments")
    project.put("frames", FRAMES, "frames")
    project.put("calls", CALLS, "calls")
    parsed = run_cli("format", "parse", EXAMPLES / FORMATS["lab"], project.folder / "lab/report")
    records = parsed.stdout.encode()
    project.put("samples", records, "each")
    project.put("empty", b"", "each")
    project.put("bad", records.replace(b"399-1043", b"399|1043"), "each")
    project.cli("apply", "--start")

    reason = project.files("each/error", 2)["bad.error.txt"]
    assert reason.startswith(b'record 1200, field Origin.ID: "399|1043" is written with "|"')
    last_frame = FRAMES.rindex(b"\xb7")
    assert sorted(project.files("outbox", 6).values()) == sorted(
        [
            ORDERS,
            CALLS,
            FRAMES[:last_frame],
            FRAMES[last_frame:],
            report,
            report.replace(b"\nSAMPLE", b"\n\nSAMPLE"),
        ]
    )
    assert project.files("each/done", 2) == {"samples": records, "empty": b""}
    assert project.files("lab/done", 1) == {"report": report}
    until(lambda: not any(project.folder.glob("*/.dcnios")))
    assert project.json("failures", "list") == []
