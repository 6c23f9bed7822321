"""Whatever is done to a valid file, the outcome is a flow or a list of placed errors."""

import random
import re

import pytest

from dcnios.errors import InvalidFile
from tests.workflow.support import BANK, load, load_cases, rendered, text_of

SEEDS = [(BANK / "workflow.yaml").read_text(encoding="utf-8"), *map(text_of, load_cases("valid").values())]
WORDS = ["", "~", "null", "[]", "{}", "[a]", "{a: b}", "''", "0", "-1", "é", "*first", "'${attr:a}'", "<<"]


def mutated(text, chance):
    lines = text.splitlines(keepends=True)
    index = chance.randrange(len(lines))
    word = chance.choice(list(re.finditer(r"[\w./]+|\[[^][]*\]", text)))
    other = chance.choice([*WORDS, *re.findall(r"\w+", chance.choice(SEEDS))[:20]])
    replaced = text[: word.start()] + other + text[word.end() :]
    changed_lines = ["", lines[index] * 2, "  " + lines[index], lines[index][2:], chance.choice(lines)]
    with_line = "".join([*lines[:index], chance.choice(changed_lines), *lines[index + 1 :]])
    return chance.choice([replaced, replaced, with_line])


@pytest.mark.parametrize("seed", range(4))
def test_a_changed_file_is_built_or_explained(seed):
    chance = random.Random(seed)
    for _ in range(120):
        text = mutated(chance.choice(SEEDS), chance)
        try:
            assert rendered(load(text))["flowContents"]["processGroups"], text
        except InvalidFile as error:
            for problem in error.problems:
                assert 0 < problem.position.line <= text.count("\n") + 1, text
                assert problem.message.endswith((".", "?")), text
