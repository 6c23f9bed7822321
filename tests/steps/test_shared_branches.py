"""A Map copies only what it changes. It must give what copying every value would give."""

import random
from collections import Counter
from copy import deepcopy
from functools import reduce

import yaml

from dcnios.compiler.mapping.loop import loop_of
from dcnios.kinds.shared.joined import members
from dcnios.sidecar.transforms.base import Context
from tests.steps.support import workflow_text
from tests.workflow.support import load

BODY = {"JSON": {"a": {"a": {}, "b": {"b": {}}}, "b": {"a": {}}}, "CSV": {"twice": [1, 2]}}


def random_steps(rng, depth=0):
    def path(shortest):
        return ("JSON", *rng.choices("ab", weights=(3, 1), k=rng.randint(shortest, shortest + 2)))

    def step():
        if depth < 2 and rng.random() < 0.25:
            return rng.randrange(3), random_steps(rng, depth + 1)
        return path(2), rng.choice(["source", "target"]), path(0)

    return [step() for _ in range(6 - 2 * depth)]


def written(step, depth=0):
    """A step is an assignment, or how often some steps run."""
    if len(step) == 3:
        path, root, origin = step
        return f"target.{'.'.join(path)} := {root}.{'.'.join(origin)}"
    inner = [written(each, depth + 1) for each in step[1]]
    if step[0] == 2:
        return {"for": f"item{depth}", "in": "source.CSV.twice", "steps": inner}
    return {"if": f"source.CSV.twice[0] == {step[0]}", "steps": inner}


def apply(steps, roots):
    for step in steps:
        if len(step) == 2:
            for _ in range(step[0]):
                apply(step[1], roots)
            continue
        path, root, origin = step
        value = deepcopy(reduce(lambda owner, name: (owner or {}).get(name), origin, roots[root]))
        owner = roots["target"]
        for name in path[:-1]:
            owner[name] = owner = owner.get(name) or {}
        owner[path[-1]] = value


def test_assignments_behave_as_copies():
    rng = random.Random(1)
    cases = [random_steps(rng) for _ in range(60)]
    scenarios = ({"message": "Object", "update": True, "steps": list(map(written, each))} for each in cases)
    alterations = [
        {"action": "Parse", "format": "json"},
        *({"action": "Map", "scenarios": [each]} for each in scenarios),
    ]
    _, *maps = members(load(workflow_text(yaml.safe_dump(alterations))).elements[0].steps[1])
    for steps, step in zip(cases, maps, strict=True):
        source, roots = deepcopy(BODY), {"source": BODY, "target": deepcopy(BODY)}
        apply(steps, roots)
        loop = loop_of([step.settings["part"]])
        given = loop.run(iter([[("Object", source)]]), Context({}, Counter(), None))
        assert (list(given), source) == ([[("Object", roots["target"])]], BODY), steps
