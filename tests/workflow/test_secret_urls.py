import json

import pytest

from dcnios.flow.target import Target
from dcnios.kinds import all_kinds
from dcnios.workflow.build import build, new_mark, outline_of
from dcnios.workflow.load import LoadRequest, load_workflow

FILE = """
parameters: {hook: "${file:hook.txt}"}
nifi:
  endpoint: local
  Source: {File: [{name: in, input: in}]}
  Destination: {HTTP: [{name: out, %s}]}
  connection: [{from: in, to: out}]
"""


@pytest.mark.parametrize(
    ("keys", "is_secret"),
    [
        ("secret_url: 'https://h/t0.p'", True),
        *(
            (f"url: 'https://h/x?a=1&{key}=t0.p'", True)
            for key in ("key", "sig", "code", "X-Amz-Signature", "apiKey")
        ),
        ("url: '${env:WHOLE}'", True),
        ("url: 'https://h/${env:PART}/${attr:filename}'", True),
        ("url: '${param:hook}'", True),
        ("url: '${env:HOST}/t0.p'", False),
        ("url: 'https://h/${env:UNSET:-t0.p}'", False),
        ("url: 'https://h/t0.p?postcode=1&monkey=2'", False),
    ],
)
def test_only_the_host_of_a_secret_url_is_shown(keys, is_secret, tmp_path, monkeypatch):
    for name, value in {"WHOLE": "https://h/t0.p", "PART": "t0.p", "HOST": "https://h"}.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "hook.txt").write_text("https://h/t0.p\n")
    (tmp_path / "w.yaml").write_text(FILE % keys)
    workflow = load_workflow(LoadRequest(tmp_path / "w.yaml", None), all_kinds())
    flow = json.dumps(build(workflow, Target(), new_mark(workflow.identity)).snapshot())
    assert "https://h" in flow
    noted = " ".join(key.text for key in outline_of(workflow, Target()).elements["out"].values())
    assert ("t0.p" not in flow, "t0.p" not in noted) == (is_secret, is_secret)
