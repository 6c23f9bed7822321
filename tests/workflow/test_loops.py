"""A destination whose files its own source would take again."""

import pytest

from tests.workflow.support import problems

LOGIN = "host: h, user: u, password: p, host_key: 'SHA256:" + "a" * 43 + "'"


@pytest.mark.parametrize(
    ("folder", "inside", "outside"),
    [
        ("/in", ["/in", "/in/a", "/in/done2"], ["/", "/inbox", "/in/done", "/in/error/a", "in"]),
        ("/", ["/", "/a"], ["/done", "a"]),
        (".", [".", "a"], ["done", "/a"]),
    ],
)
def test_which_folders_a_recursive_source_reaches(folder, inside, outside):
    def loops(output):
        found = problems(
            "nifi:\n  endpoint: local\n  connection: [{from: a, to: b}]\n"
            f"  Source: {{SFTP: [{{name: a, {LOGIN}, input: {folder}, recursive: true}}]}}\n"
            f"  Destination: {{SFTP: [{{name: b, {LOGIN}, output: {output}}}]}}\n"
        )
        return "loop for ever" in "".join(found)

    assert [each for each in (*inside, *outside) if loops(each)] == inside
