"""The HTTP source's server, with a thread in the place of NiFi's GetFile."""

import gzip
import io
import socket
import threading
from http.client import HTTPResponse

import pytest
import requests
from hypothesis import given, settings
from hypothesis import strategies as st

from dcnios.sidecar.connectors.http import server
from dcnios.sidecar.connectors.http import server as listener
from dcnios.sidecar.host import secrets, wire


class Source:
    def __init__(self, folder):
        keys = {"host": "127.0.0.1", "port": 0, "path": "/in", "headers": ["X-Batch"], "query": ["day"]}
        self.server = listener.HttpListener({**keys, "token": True}, folder, None)
        self.url = f"http://127.0.0.1:{self.server.server_address[1]}/in"
        self.messages = []
        self.taking, self.ended = threading.Event(), threading.Event()
        self.taking.set()
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()
        threading.Thread(target=self._take, args=[folder], daemon=True).start()

    def _take(self, folder):
        while not self.ended.wait(0.002):
            for file in folder.glob("[!.]*") if self.taking.is_set() else ():
                read = io.BytesIO(file.read_bytes()).read
                while header := wire.read_header(read):
                    self.messages.append((header[0], read(header[1])))
                file.unlink()

    def post(self, query="", headers=(), **more):
        self.messages.clear()
        signed = {"Authorization": "Bearer sésame".encode().decode("latin-1"), **dict(headers)}
        return requests.post(self.url + query, headers=signed, timeout=30, **more).status_code

    def send(self, target, headers, body=b""):
        self.messages.clear()
        with socket.create_connection(self.server.server_address, 30) as connection:
            head = f"POST {target} HTTP/1.1\r\nAuthorization: bearer sésame\r\n{headers}\r\n\r\n"
            connection.sendall(head.encode() + body)
            connection.shutdown(socket.SHUT_WR)
            answer = HTTPResponse(connection)
            answer.begin()
            return answer.status


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(f"{secrets.PREFIX}TOKEN", secrets.encode("sésame"))
        source = Source(tmp_path_factory.mktemp("requests"))
    yield source
    source.ended.set()
    source.server.shutdown()
    source.server.server_close()


def test_only_allowed_headers_and_query_keys_are_kept(source):
    headers = {"x-batch": "7", "X-Auth-Key": "hidden", "Content-Type": "text/csv"}
    assert source.post("?day=M%C3%A4rz+3&code=hidden", headers, data=b"a") == 200
    [(attributes, content)] = source.messages
    assert (attributes["http.headers.X-Batch"], attributes["http.query.param.day"]) == ("7", "März 3")
    assert (content, attributes["mime.type"]) == (b"a", "text/csv")
    assert "hidden" not in str(attributes) and "same" not in str(attributes)


@pytest.mark.parametrize("login", ["", "Bearer", "Bearer other", "Basic sésame"])
def test_a_wrong_token_is_refused_even_with_a_large_body(source, login):
    assert source.post(headers={"Authorization": login}, data=bytes(5_000_000)) == 401
    assert source.messages == []


FORM = "Content-Type: multipart/form-data; boundary=b\r\nContent-Length: "
GZIP = "Content-Encoding: gzip\r\nContent-Length: "
CUT = gzip.compress(b"whole" * 100, mtime=0)[:-4]


@pytest.mark.parametrize(
    ("target", "headers", "body", "status"),
    [
        ("/in?a=100%", "Content-Length: 1", b"x", 400),
        ("/in?a=%ff", "Content-Length: 1", b"x", 400),
        ("/other", "Content-Length: 1", b"x", 404),
        ("/in", "Content-Length: 9", b"cut", 400),
        ("/in", "Content-Length: -1", b"", 400),
        ("/in", "Content-Length: 1\r\nContent-Length: 2", b"xx", 400),
        ("/in", "Content-Length: 99999999999", b"", 413),
        ("/in", "Transfer-Encoding: chunked", b"3\r\nabc\r\n", 400),
        ("/in", "Transfer-Encoding: chunked\r\nContent-Length: 5", b"0\r\n\r\n", 400),
        ("/in", FORM + "0", b"", 400),
        ("/in", FORM + "7", b"--b--\r\n", 400),
        ("/in", FORM + "10", b"--b\r\n\r\ncut", 400),
        ("/in", GZIP + "5", b"plain", 400),
        ("/in", f"{GZIP}{len(CUT)}", CUT, 400),
        ("/in", "Content-Encoding: br\r\nContent-Length: 1", b"x", 415),
    ],
)
def test_a_malformed_request_gets_an_answer_and_makes_no_message(source, target, headers, body, status):
    assert source.send(target, headers, body) == status
    assert source.messages == list(source.server.folder.iterdir()) == []


def test_gzip_is_unpacked_up_to_the_limit(source, monkeypatch):
    packed = {"headers": {"Content-Encoding": "gzip"}, "data": gzip.compress(b"one") + gzip.compress(b"two")}
    assert (source.post(**packed), source.messages[0][1]) == (200, b"onetwo")
    monkeypatch.setattr(server, "LARGEST_UNPACKED_GB", 0)
    assert (source.post(**packed), source.messages) == (413, [])


def test_a_request_that_nifi_does_not_take_gets_503_and_is_withdrawn(source, monkeypatch):
    monkeypatch.setattr(listener, "STORE_SECONDS", 0.05)
    source.taking.clear()
    try:
        assert source.post(data=b"x") == 503
        assert list(source.server.folder.iterdir()) == []
    finally:
        source.taking.set()


def test_a_slow_caller_holds_up_no_other(source):
    with socket.create_connection(source.server.server_address) as slow:
        slow.sendall(
            "POST /in HTTP/1.1\r\nAuthorization: Bearer sésame\r\nContent-Length: 9\r\n\r\nx".encode()
        )
        assert (source.post(data=b"quick"), [content for _, content in source.messages]) == (200, [b"quick"])


PIECES = st.lists(st.sampled_from([b"\r\n", b"--", b"\r", b"\n", b"0", b"\xff", b"text"])).map(b"".join)


@settings(derandomize=True, database=None, max_examples=40, deadline=None)
@given(st.lists(PIECES, min_size=1, max_size=4))
def test_forms_and_chunks_arrive_as_they_were_sent(source, contents):
    assert source.post(files=[("file", (f"é {n}.csv", each)) for n, each in enumerate(contents)]) == 200
    parts = [(attributes["http.multipart.filename"], content) for attributes, content in source.messages]
    assert parts == [(f"é {number}.csv", each) for number, each in enumerate(contents)]
    assert source.post(data=iter(contents)) == 200
    assert source.messages[0][1] == b"".join(contents)


@pytest.mark.parametrize("target", ["/in;jsessionid=SECRET", "/in;a=SECRET;b=SECRET/;c=SECRET?day=1"])
def test_path_parameters_are_dropped(source, target):
    assert source.send(target, "Content-Length: 1", b"x") == 200
    ((attributes, _),) = source.messages
    assert attributes["http.request.uri"].rstrip("/") == "/in"
    assert "SECRET" not in repr(attributes)
