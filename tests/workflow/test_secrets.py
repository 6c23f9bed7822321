"""No message about a file repeats a secret, however it was mistyped."""

import json

import pytest

from dcnios.errors import InvalidFile
from tests.workflow.support import load, problems, rendered

MARK = "zq7x"
LOCAL = "nifi:\n  endpoint: local\n"
PLACES = [
    "nifi:\n  endpoint: http://n\n  user: a\n  password: SECRET\n  Source: {HTTP: [{name: a, port: 1}]}\n",
    "nifi: {endpoint: local, token: SECRET, key_password: SECRET}",
    LOCAL + "  pasword: SECRET\n",
    LOCAL + "  user: a\n  password:SECRET\n",
    LOCAL + "  OSCAR:\n    - name: a\n      endpoint: http://o\n      service: s\n      token: SECRET\n",
    LOCAL + "  OSCAR: [{name: a, endpoint: 'http://o', service: s, user: a, password: SECRET}]\n",
    LOCAL + "  OSCAR: [{name: a, endpoint: 'http://o', service: s, token:SECRET}]\n",
    LOCAL + "  OSCAR:\n    - name: a\n      service: s\n      endpoint: http://a:SECRET@o\n",
    LOCAL + "  Destination:\n    HTTP:\n      - {name: a, url: 'http://h', headers: {X-Key: SECRET}}\n",
    LOCAL + "  Destination:\n    HTTP:\n      - name: a\n        url: http://h/?token=SECRET\n",
    LOCAL + "  Source:\n    HTTP:\n      - name: a\n        port: 1\n        ssl_context:\n"
    "          Keystore_Filename: /k\n          Keystore_Password: SECRET\n",
    "parameters:\n  p: SECRET\n" + LOCAL + "  OSCAR:\n    - {name: a, endpoint: 'http://o', service: s,\n"
    "       token: '${param:p}'}\n",
]
SHAPES = [
    *(
        f"{start}{MARK}"
        for start in ["", *"!&*@`%{[|>'\"#?-,", "!!", "- ", "a,", "a, ", "é", "a\t", "${env:"]
    ),
    *(f"{MARK}{end}" for end in [": a", ":", "}", "]", "\x01", "/a", "#a"]),
    *(shape.replace("M", MARK) for shape in ["!M!a", "!%M", "*M$", '"\\M"', '"M\\0"', "[M]", "{M}"]),
]


@pytest.mark.parametrize("place", PLACES, ids=range(len(PLACES)))
def test_a_secret_is_in_no_message_and_no_flow(place):
    for shape in SHAPES:
        try:
            workflow = load(place.replace("SECRET", shape))
            shown = f"{workflow!r} {json.dumps(rendered(workflow))}"
        except InvalidFile as error:
            shown = str(error)
        assert MARK not in shown, shape


def test_a_secret_variable_is_refused_in_a_key_that_nifi_shows(monkeypatch):
    monkeypatch.setenv("CRM_TOKEN", "hunter2")
    text = """
parameters: {key: "${env:CRM_TOKEN}"}
nifi:
  endpoint: local
  Source: {Schedule: [{name: a, seconds: 60}]}
  Destination: {Command: [{name: b, %s}]}
  connection: [{from: a, to: b}]
"""
    [problem] = problems(text % 'command: [crm, "--key=${param:key}"]')
    assert "${env:CRM_TOKEN} looks like a secret" in problem and "hunter2" not in problem
    assert load(text % 'command: [crm], env: {KEY: "${param:key}"}').elements
