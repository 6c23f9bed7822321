import re

from dcnios.kinds import all_kinds
from dcnios.workflow.load import LoadRequest, load_workflow
from tests.support.project import ROOT

EXAMPLES = {path.parent.name: path for path in sorted(ROOT.glob("examples/*/workflow.yaml"))}
# This one needs its package installed. The tests under tests/plugins see to that.
PLUGIN = EXAMPLES.pop("plugin").parent


def load_example(path, monkeypatch):
    for variable in re.findall(r"\$\{env:(\w+)\}", path.read_text(encoding="utf-8")):
        monkeypatch.setenv(variable, "https://hooks.example.org/a" if "WEBHOOK" in variable else "a" * 64)
    return load_workflow(LoadRequest(path), all_kinds())
