"""This module prints the functions of expressions. Their types come from the compiler's signatures."""

from pathlib import Path
from typing import NamedTuple

import yaml

from dcnios.compiler.expressions.signatures import FUNCTIONS
from manual.markdown import code, table


class Function(NamedTuple):
    call: str
    meaning: str
    example: str
    result: str
    """This is the example's value, as JSON."""

    @property
    def name(self) -> str:
        return self.call.partition("(")[0]


def documented_functions() -> dict[str, list[Function]]:
    """Return the functions under each heading."""
    text = Path(__file__).with_name("functions.yaml").read_text(encoding="utf-8")
    return {
        heading: [
            Function(call, meaning, *example.split(" => ")) for call, (meaning, example) in each.items()
        ]
        for heading, each in yaml.safe_load(text).items()
    }


def function_sections() -> str:
    blocks = []
    for heading, functions in documented_functions().items():
        rows = (
            (code(each.call), f"{each.meaning}{_types(each.name)}", f"`{each.example}` gives `{each.result}`")
            for each in functions
        )
        blocks += [f"## {heading}", table(("Function", "Result", "Example"), rows)]
    return "\n\n".join(blocks)


def _types(name: str) -> str:
    signatures = (f"({', '.join(each.takes)}) → {each.gives}" for each in FUNCTIONS.get(name, ()))
    return "".join(f"<br>*{each}*" for each in signatures)
