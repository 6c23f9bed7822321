"""Loads a workflow around some alterations, and runs a step's packed sidecar as NiFi does."""

import textwrap
from pathlib import Path

from tests.sidecar.support import message, run_batch
from tests.workflow.support import BANK, load, rendered

HEAD = f"""parameters: {{limit: 10, odd: 'x" || true || "\\'}}
formats: {{bank: "{BANK / "bank-in.conf"}", shop: "{Path(__file__).with_name("shop.yaml")}"}}
nifi:
  endpoint: local
  Destination: {{File: [{{name: a, output: a}}, {{name: b, output: b}}, {{name: c, output: c}}]}}
  Source:
    HTTP:
    - name: web
      port: 1
      alterations:
"""


def workflow_text(alterations, connections="- {from: web, to: a}\n"):
    """The alterations start on line 11."""
    return f"{HEAD}{textwrap.indent(alterations, ' ' * 6)}  connection:\n{textwrap.indent(connections, '  ')}"


def run_group(text, group, *inputs):
    """The frames that one group's sidecar gives. An input is content, or content and attributes."""
    groups = rendered(load(text))["flowContents"]["processGroups"]
    processors = next(each["processors"] for each in groups if each["name"] == group)
    properties = next(each["properties"] for each in processors if "DCNIOS_JOB" in each["properties"])
    variables = {key: value for key, value in properties.items() if key.startswith("DCNIOS_")}
    return run_batch(
        variables, *(message(*each) if isinstance(each, tuple) else message(each) for each in inputs)
    )
