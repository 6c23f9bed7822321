"""Steps give the same for columns as for single records, whatever the expression and the values."""

import io
import random
from collections import Counter

import pytest
import yaml

from dcnios.formats.load import load_format
from dcnios.kinds.passes import members
from dcnios.sidecar.records.columns import Column, Columns
from dcnios.sidecar.steps.batches import records_of, text_of
from dcnios.sidecar.steps.context import Context
from dcnios.sidecar.verdicts import Park
from tests.formats.support import BANK_GRAMMAR
from tests.steps.support import workflow_text
from tests.workflow.support import load

AMOUNTS = ["0", "0.00", "1.5", "-2.25", "100", "1e2", "0.0000001", "-0", "99999999999999999999.99"]


def defined(source, name):
    namespace = {}
    exec(source, namespace)
    return namespace[name]


def number(rng, roots):
    field = f"{rng.choice(roots)}.BT_IN.{rng.choice(['DEPOSITS', 'WITHDRAWALS', 'BALANCE'])}"
    if rng.random() < 0.75:
        return rng.choice([field, field, "2", "0.5"])
    left, right = number(rng, roots), number(rng, roots)
    forms = [
        f"({left} {rng.choice('+-*/')} {right})",
        f"if({field} == null, {left}, {field})",
        f"round({left}, 1)",
    ]
    return rng.choice(forms)


def condition(rng, roots):
    root = rng.choice(roots)
    return rng.choice(
        [
            f"{number(rng, roots)} {rng.choice(['<', '>=', '==', '!='])} {number(rng, roots)}",
            f'strContains({root}.BT_IN.DESCRIPTION, attr.letter) || {root}.BT_IN.DATE < toDate("2020-08-15")',
            f"msgExists({root}.{rng.choice(['BT_IN', 'JSON', 'JSON.a', 'BT_IN.DEPOSITS'])})",
        ]
    )


def step(rng, roots, depth=0):
    if depth < 2 and rng.random() < 0.3:
        branches = {
            key: [step(rng, roots, depth + 1) for _ in range(rng.randrange(3))] for key in ("steps", "else")
        }
        return {"if": condition(rng, roots), **branches}
    root = rng.choice(roots)
    field = rng.choice(["BT_IN.DEPOSITS", "BT_IN.BALANCE", "JSON.a", "JSON.a.b"])
    anything = rng.choice([condition(rng, roots), f"{root}.JSON.a", "null"])
    return rng.choice(
        [
            f"target.{field} := {number(rng, roots)}",
            f"target.JSON.{rng.choice('ab')} := {anything}",
            f"target.{rng.choice(['BT_IN', 'JSON.a'])} := {root}.BT_IN",
            f"target.BT_IN.DATE := dtAddDays({root}.BT_IN.DATE, 1)",
            f'target.BT_IN.DESCRIPTION := {root}.BT_IN.DESCRIPTION + "\\\\"',
        ]
    )


def scenario(rng):
    update = rng.random() < 0.6
    steps = [step(rng, ["source", "target"] if update else ["source"]) for _ in range(rng.randrange(4))]
    return {"message": "Detail", "update": update, "forward": rng.random() < 0.2, "steps": steps}


def alterations(rng):
    first = {**scenario(rng), "when": condition(rng, ["source"])}
    totals = [
        "count(Detail)",
        "count(output)",
        "sum(Detail.BT_IN.BALANCE)",
        "sum(output.Detail.BT_IN.DEPOSITS)",
    ]
    end = {
        "at": "end",
        "message": "Trailer",
        "steps": [f"target.JSON.t{n} := {t}" for n, t in enumerate(totals)],
    }
    scenarios = [*[first][: rng.randrange(2)], scenario(rng), end]
    where = f"msgExists(message.Trailer) || {condition(rng, ['message.Detail'])}"
    return [{"action": "Map", "scenarios": scenarios}, {"action": "Filter", "where": where}]


def statement(rng):
    amounts = rng.sample(AMOUNTS, 3) + [""] * (rng.random() < 0.2)
    rows = (
        f"D;{rng.randint(10, 20)}-Aug-2020;{rng.choice('abé')};{';'.join(rng.choices(amounts, k=3))}\n"
        for _ in range(12)
    )
    return f"H;x\n{''.join(rows)}T;12\n".encode()


def outcome(run, batches):
    counts = Counter()
    try:
        given = list(run(iter(batches), Context({"letter": "a"}, counts, lambda: None)))
    except Park as error:
        return str(error), False
    return ("".join(map(text_of, given)), +counts), any(isinstance(each, Columns) for each in given)


@pytest.mark.parametrize("seed", range(3))
def test_columns_and_records_agree(seed):
    rng, by_columns = random.Random(seed), 0
    read_batches = defined(load_format(BANK_GRAMMAR).batch_reader_source(), "read_batches")
    steps = [{"action": "Parse", "format": "bank"}, *(each for _ in range(40) for each in alterations(rng))]
    _, *fused = members(load(workflow_text(yaml.safe_dump(steps))).elements[0].steps[1])
    for each in fused:
        run = defined(each.kind.stage(each.settings).source, "run")
        for _ in range(4):
            batches = list(read_batches(io.BytesIO(statement(rng)).read))
            result, kept_columns = outcome(run, batches)
            assert result == outcome(run, list(map(records_of, batches)))[0], each.settings
            by_columns += kept_columns
    assert by_columns > 100


def test_reading_a_csv_column_of_the_target_keeps_columns():
    steps = ["target.CSV.b := target.CSV.a", 'target.CSV.c := target.CSV.a + "!"']
    mapping = {"action": "Map", "scenarios": [{"message": "Row", "update": True, "steps": steps}]}
    text = workflow_text(yaml.safe_dump([{"action": "Parse", "format": "csv"}, mapping]))
    _, step = members(load(text).elements[0].steps[1])
    run = defined(step.kind.stage(step.settings).source, "run")
    present, lacking = ([Columns("Row", {("CSV", name): Column("string", ["1"])}, 1)] for name in "ax")
    assert outcome(run, present) == (('{"Row":{"CSV":{"a":"1","b":"1","c":"1!"}}}\n', Counter()), True)
    assert 'there is no column "a" among "x"' in outcome(run, lacking)[0]
