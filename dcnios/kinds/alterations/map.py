from collections.abc import Iterable
from typing import ClassVar

from dcnios.formats.steps.mapping import compile_map
from dcnios.formats.steps.scenarios import Assign, Create, Scenario
from dcnios.kinds.passes import RecordStep, Stage
from dcnios.workflow.model import Setting, Settings
from dcnios.workflow.scenario_fields import Scenarios


class Map(RecordStep):
    """Reshapes records, each by the first scenario that matches it. One that none matches passes unchanged.

    Without `forward` or `update`, only what the steps make goes on. An input is all or nothing, and a
    failure names the scenario, step and record. See [records](records.md#map) for the steps.
    """

    name = "Map"
    fields = (Scenarios("scenarios", "Tried in order.", required=True),)
    components: ClassVar = {"Map": "Map"}
    example = """action: Map
scenarios:
  - message: Detail
    update: true
    steps:
      - target.BT_IN.DESCRIPTION := strToUpper(source.BT_IN.DESCRIPTION)"""

    def describe(self, settings: Settings) -> str:
        types = dict.fromkeys(each.message.text for each in settings["scenarios"] if each.message)
        return f"Maps records of the types {', '.join(types)}." if types else "Checks each input's records."

    def compiled(self, settings: Settings, setting: Setting) -> Settings:
        setting.require_records()
        step = compile_map(settings["scenarios"], setting.step.name, setting.dictionary, setting.report)
        return {**settings, "transform": step}

    def effect(self, settings: Settings) -> str:
        return repr(settings["scenarios"])

    def made_types(self, settings: Settings) -> Iterable[str]:
        for scenario in settings["scenarios"]:
            yield from scenario.created_types
            if scenario.at and scenario.message:
                yield scenario.message.text

    def stage(self, settings: Settings) -> Stage:
        step, can_empty = settings["transform"], not all(map(_always_gives, settings["scenarios"]))
        return Stage(step, can_empty=can_empty, can_report=bool(step.open_fields))


def _always_gives(scenario: Scenario) -> bool:
    makes_one = any(isinstance(step, Assign | Create) for step in scenario.steps)
    return bool(scenario.at or scenario.forwards or scenario.update or makes_one)


KIND = Map()
