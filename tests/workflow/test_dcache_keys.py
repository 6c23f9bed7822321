import pytest

from tests.workflow.support import load, problems


def flat(keys, kind="dCache"):
    return f"nifi:\n  endpoint: local\n  {kind}:\n    - {{name: a, {keys}}}\n"


@pytest.mark.parametrize("kind", ["dcache", "dCache"])
def test_the_original_s_keys_load_and_addresses_take_one_form(kind):
    keys = "endpoint: 'https://d:3880/', user: u, password: p, folder: lab//in/, statefile: s"
    settings = load(flat(keys, kind)).elements[0].steps[0].settings
    assert (settings["endpoint"], settings["folder"]) == ("https://d:3880/api/v1", "/lab/in")


@pytest.mark.parametrize(
    ("login", "said"),
    [
        ("user: u", "dCache needs 'user' and 'password', or 'token'."),
        ("user: u, token: t", "Give 'token', or 'user' and 'password', not both."),
        ("user: 'u:p', password: p", "A user name cannot have a ':' in an HTTP login."),
    ],
)
def test_a_login_that_cannot_work_is_refused(login, said):
    found = problems(flat(f"endpoint: 'https://d', folder: /in, {login}"))
    assert [line.split(": ", 3)[3] for line in found if ": error: " in line] == [said]
