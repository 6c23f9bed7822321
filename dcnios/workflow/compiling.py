"""The last part of reading a file: what needs the whole data dictionary, and the connections."""

from collections.abc import Sequence
from dataclasses import replace

from dcnios.errors import Problem
from dcnios.formats.dictionary import Dictionary, extended
from dcnios.formats.format import dictionary_of
from dcnios.workflow.model import Connection, Content, Element, Setting, Step
from dcnios.workflow.reading import Reading
from dcnios.workflow.wiring import Reachability, contents_of, links_of


def read_dictionary(elements: Sequence[Element], reading: Reading) -> Dictionary:
    clashes: list[Problem] = []
    merged = dictionary_of(filter(None, reading.formats.values()), clashes)
    for clash in clashes:
        reading.report(clash.position, clash.key, clash.message)
    steps = (step for element in elements for step in element.steps if step.is_sound)
    return extended(merged, (each for step in steps for each in step.kind.declarations(step.settings)))


def compile_elements(
    elements: Sequence[Element], connections: Sequence[Connection], dictionary: Dictionary, reading: Reading
) -> tuple[Element, ...]:
    if None in reading.formats.values():  # Every use of the broken format would seem wrong too.
        return tuple(elements)
    gets: dict[str, Content] = {}
    reach = Reachability((), ())
    if not reading.errors:
        # Which steps can empty a message is not known yet, and does not matter here.
        bare = [replace(e, steps=tuple(replace(s, rejects_to=None) for s in e.steps)) for e in elements]
        steps, links = [step for each in bare for step in each.groups], links_of(bare, connections)
        gets, reach = contents_of(steps, links), Reachability(steps, links)

    def compiled(step: Step) -> Step:
        if not step.is_sound:
            return step
        content = gets.get(step.name, Content.EITHER)
        setting = Setting(step, dictionary, content, reading.report, reach.upstream, reach.downstream)
        return replace(step, settings=step.kind.compiled(step.settings, setting))

    return tuple(element.with_steps(compiled) for element in elements)
