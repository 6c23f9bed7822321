"""The option -v on a real NiFi, for a workflow with secrets."""

import re


def test_it_shows_requests_and_steps_and_no_secret(project, web, monkeypatch):
    hook = {"name": "hook", "url": web.up().url, "headers": {"X-Token": "${env:HOOK_TOKEN}"}}
    project.write({"File": [project.file_source()]}, {"HTTP": [hook]})
    for token in ("first-hidden-token", "second-hidden-token"):
        monkeypatch.setenv("HOOK_TOKEN", token)
        project.cli("apply", "-v")
    project.cli("delete", "-v")
    for line in (
        r"POST /process-groups/[\w-]+/process-groups/upload: 20\d in \d+ ms",
        r"Step AddSecrets took [\d.]+ s",
        r"Step Replace \(hook\) took [\d.]+ s",
        r"Deleting took [\d.]+ s",
    ):
        assert re.search(rf"(?m)^[\d:.]+ {line}$", project.output), line
    login = [value for key, value in project.engine.login.items() if key in ("password", "token")]
    for secret in ("hidden-token", "Bearer", "eyJ", "clientId", *login):
        assert secret not in project.output
