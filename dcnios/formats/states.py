"""The keys for lexer states."""

import re

from dcnios.formats.grammar import INITIAL_STATE, Action
from dcnios.formats.section import Section

_NAME = r"[\w.-]+"
_NAMES = rf"\s*{_NAME}(?:\s*,\s*{_NAME})*\s*"
_ACTION = re.compile(
    rf"\s*(?:(push)State\s*\(({_NAMES})\)|(change)State\s*\((\s*{_NAME}\s*)\)|popState(?:\s*\([\w.\s-]*\))?)[\s;,]*"
)


def read_states(section: Section) -> tuple[str, ...]:
    texts = section.texts("states", or_single=True)
    for text in texts:
        if not re.fullmatch(_NAMES, text):
            section.complain("states", f"Expected the name of a state, found '{text}'.")
    return tuple(state for text in texts for state in _states(text)) or (INITIAL_STATE,)


def read_actions(section: Section) -> tuple[Action, ...]:
    text = section.text("action", "").strip()
    actions = []
    position = 0
    while match := _ACTION.match(text, position):
        verb = match[1] or match[3]
        actions += [Action(verb, state) for state in _states(match[2] or match[4])] if verb else [_POP]
        position = match.end()
    if position < len(text):
        section.complain(
            "action", f"Expected pushState(NAME), changeState(NAME) or popState, found '{text}'."
        )
    return tuple(actions)


_POP = Action("pop", "")


def _states(text: str) -> list[str]:
    names = re.findall(_NAME, text)
    return [INITIAL_STATE if name.upper() in (INITIAL_STATE, "DEFAULT") else name for name in names]
