"""Logins from nipyapi profiles."""

import json
from urllib.parse import parse_qsl

import pytest

from dcnios.deploy.connect import connect
from dcnios.errors import DcniosError
from dcnios.flow.text import Secret
from tests.support.authority import Authority

CLIENT = {"client_id": "cli", "client_secret": "hidden"}


@pytest.fixture
def log_in(tmp_path):
    def log_in(profile, **login):
        file = tmp_path / "profiles.yml"
        file.write_text(profile if isinstance(profile, str) else json.dumps({"prod": profile}))
        return connect({"profile": "prod", "profiles_file": str(file), **login}, lambda prompt: None)

    return log_in


@pytest.fixture
def provider(serve):
    return serve()


@pytest.fixture
def oidc(server, provider):
    client = {f"oidc_{key}": value for key, value in CLIENT.items()}
    return {"nifi_url": f"{server.url}/nifi-api", "oidc_token_endpoint": f"{provider.url}/token", **client}


def test_a_user_and_password(server, log_in):
    profile = {"nifi_url": f"{server.url}/nifi-api/", "nifi_user": "ada", "nifi_pass": "pä&ss word"}
    assert log_in(profile).version() == (2, 3, 0)


def test_the_workflow_s_keys_win_over_the_profile(server, log_in):
    profile = {"nifi_url": server.url, "nifi_user": "ada", "nifi_pass": "old"}
    assert log_in(profile, password=Secret("pä&ss word")).version() == (2, 3, 0)


def test_the_env_profile(server, monkeypatch):
    monkeypatch.setenv("NIFI_API_ENDPOINT", f"{server.url}/nifi-api")
    monkeypatch.setenv("NIFI_BEARER_TOKEN", "given")
    server.known = {"Bearer given"}
    assert connect({"profile": "env"}, lambda prompt: None).version() == (2, 3, 0)


def test_a_profile_cannot_turn_certificate_checks_off(serve, log_in, tmp_path):
    authority = Authority(tmp_path / "ca")
    server = serve(authority.server_context())
    server.known = {""}
    profile = {"nifi_url": server.url, "nifi_verify_ssl": False}
    with pytest.raises(DcniosError, match="is not trusted"):
        log_in(profile).version()
    assert log_in({**profile, "ca_path": str(authority.file)}).version() == (2, 3, 0)


@pytest.mark.parametrize(
    ("user", "grant"),
    [
        ({}, {"grant_type": "client_credentials"}),
        ({"nifi_user": "a", "nifi_pass": "b"}, {"grant_type": "password", "username": "a", "password": "b"}),
    ],
)
def test_oidc_logs_in_again_when_its_token_expires(server, provider, oidc, log_in, user, grant):
    provider.scripted = [(200, {}, b'{"access_token": "%s"}' % token) for token in (b"old", b"new")]
    server.known = {"Bearer new"}
    assert log_in(oidc | user).version() == (2, 3, 0)
    assert server.authorizations == ["Bearer old", "Bearer new"]
    assert [dict(parse_qsl(each.body.decode())) for each in provider.requests] == [CLIENT | grant] * 2


def test_a_refused_oidc_login_repeats_no_secret(provider, oidc, log_in):
    provider.scripted = [(401, {}, b'{"error": "invalid_client", "sent": "hidden"}')]
    with pytest.raises(DcniosError) as refused:
        log_in(oidc).version()
    advice = "It answered 401. Check the profile's client, user and password."
    assert str(refused.value) == f"The OIDC login at {provider.url}/token failed. {advice}"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("dev: {}", "Profile 'prod' not found. Available: ['dev']"),
        ("prod: {nifi_user: a}", "has no nifi_url"),
        ("", "Cannot read the nipyapi profile 'prod'"),
        ("prod: hidden", "Cannot read the nipyapi profile 'prod'"),
        ("prod:\n  nifi_pass: *hidden", "Cannot read the nipyapi profile 'prod'"),
        ("prod:\n  nifi_pass: hidden: a", "Cannot read the nipyapi profile 'prod'"),
        ("prod: {nifi_url: 'http://a:hidden@127.0.0.1'}", "has a login inside nifi_url"),
        ("prod: {nifi_url: 'http://127.0.0.1', nifi_pass: 0123}", "Put its nifi_pass in quotes"),
    ],
)
def test_a_faulty_profile(log_in, text, said):
    with pytest.raises(DcniosError) as refused:
        log_in(text)
    assert said in str(refused.value)
    assert "hidden" not in str(refused.value)
