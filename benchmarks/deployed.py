"""Prints the environment that NiFi would give a step's sidecar, with its secrets.

    python deployed.py WORKFLOW STEP

It is a program of its own, because on Linux a child's peak memory starts at the size of its parent.
"""

import json
import sys
from pathlib import Path

from dcnios.flow.target import Target
from dcnios.kinds import all_kinds
from dcnios.workflow.build import build, new_mark
from dcnios.workflow.load import LoadRequest, load_workflow

workflow = load_workflow(LoadRequest(Path(sys.argv[1])), all_kinds())
group = build(workflow, Target(), new_mark(workflow.identity)).groups[sys.argv[2]]
[properties] = (
    each["properties"] for each in group.contents["processors"] if "DCNIOS_JOB" in each["properties"]
)
print(json.dumps({key: group.secrets.get(value[2:-1], value) for key, value in properties.items()}))
