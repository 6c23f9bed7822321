import os
from urllib.parse import parse_qsl

import pytest

from tests.support.web import Web

ABOUT = (200, {"Content-Type": "application/json"}, b'{"about": {"version": "2.3.0"}}')


class MockNifi(Web):
    """Gives the `scripted` answers first. After them it logs in ada, and tells its version to the `known`."""

    def __init__(self, tls=None):
        super().__init__(tls)
        self.scripted = []
        self.known = set()
        self.issued = 0

    def answer(self, request):
        if self.scripted:
            return self.scripted.pop(0)
        if request.path != "/nifi-api/access/token":
            return ABOUT if request.headers.get("Authorization", "") in self.known else 401
        if "Authorization" in request.headers:
            return 401
        if dict(parse_qsl(request.body.decode())) != {"username": "ada", "password": "pä&ss word"}:
            return 400, {}, b"The supplied username and password are not valid."
        self.issued += 1
        self.known.add(f"Bearer t{self.issued}")
        return 201, {"Set-Cookie": f"Authorization-Bearer=t{self.issued}; Path=/"}, b"t%d" % self.issued

    @property
    def authorizations(self):
        return [request.headers.get("Authorization") for request in self.requests]


@pytest.fixture(autouse=True)
def no_logins_from_outside(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("NIFI_", "NIPYAPI_", "OIDC_", "MTLS_", "TLS_CA_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def serve():
    servers = []

    def start(tls=None):
        servers.append(MockNifi(tls).up())
        return servers[-1]

    yield start
    for server in servers:
        server.down()


@pytest.fixture
def server(serve):
    return serve()
