"""A fake of dCache's frontend: its namespace, event channels and logins."""

import base64
import json
import posixpath
import queue
import random
import socket
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

from dcnios.local.ports import free_port
from tests.support.dcache_channel import EVENTS, MODIFIERS, Channel

LIFETIME = {"minimum": 1, "default": 300, "maximum": 86400}


class Refusal(Exception):
    def __init__(self, status, detail=""):
        self.status, self.detail = status, detail


@dataclass
class Inode:
    type: str
    size: int | None = None
    created: int = field(default_factory=lambda: time.time_ns() // 1_000_000)
    id: str = field(default_factory=lambda: uuid.uuid4().hex.upper())

    def attributes(self):
        known = {} if self.size is None else {"size": self.size}
        times = {"mtime": self.created, "creationTime": self.created}
        return {"fileType": self.type, "pnfsId": self.id, **times, **known}


class DCache:
    """It starts out down. Files may change while it is, as they do through dCache's other doors."""

    def __init__(self, tls=None):
        self.port = free_port()
        self.root = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.url = self.public_url = f"{self.root}/api/v1"
        self.passwords, self.tokens = {"ada": "hunter2"}, {}
        self.files = {"/": Inode("DIR")}
        self.forbidden = set()
        self.channels = {}
        self.most_channels, self.buffer_size, self.tick_scale, self.clock_lead = 128, 16_383, 1, 0
        self.mute = False
        """Streams stay open and carry nothing, as behind a proxy that buffers."""
        self.intercept = lambda method, path: None
        """May give (status, headers, content) in dCache's place."""
        self.requests = []
        self.lock = threading.RLock()
        self._tls, self._server, self._sockets = tls, None, set()

    def mkdir(self, path):
        with self.lock:
            if path not in self.files:
                self.mkdir(posixpath.dirname(path))
                self.files[path] = Inode("DIR")
                self.notify(path, "IN_CREATE", "IN_ISDIR")

    def begin_upload(self, path, age=0):
        with self.lock:
            self.mkdir(posixpath.dirname(path))
            if path in self.files:
                self.delete(path)
            self.files[path] = Inode("REGULAR")
            self.files[path].created += (self.clock_lead - age) * 1000
            for event in ("IN_CREATE", "IN_OPEN", "IN_MODIFY"):
                self.notify(path, event)

    def finish_upload(self, path):
        with self.lock:
            self.files[path].size = 1
            for event in random.sample(["IN_CLOSE_WRITE", "IN_ATTRIB"], 2):
                self.notify(path, event)

    def upload(self, *paths, age=0):
        with self.lock:
            for path in paths:
                self.begin_upload(path, age)
                self.finish_upload(path)

    def delete(self, path):
        with self.lock:
            self.notify(path, "IN_DELETE", *self._sort(path))
            inode = self.files.pop(path)
            for channel in self.channels.values():
                channel.notify(inode.id, {"mask": ["IN_DELETE_SELF"]})
                channel.end_watch(inode.id)

    def move(self, old, new):
        with self.lock:
            self.mkdir(posixpath.dirname(new))
            cookie, sort = uuid.uuid4().hex, self._sort(old)
            for path in [path for path in self.files if f"{path}/".startswith(f"{old}/")]:
                self.files[new + path.removeprefix(old)] = self.files.pop(path)
            self.notify(old, "IN_MOVED_FROM", *sort, cookie=cookie)
            self.notify(new, "IN_MOVED_TO", *sort, cookie=cookie)
            for channel in self.channels.values():
                channel.notify(self.files[new].id, {"mask": ["IN_MOVE_SELF"]})

    def notify(self, path, *mask, **more):
        folder, name = posixpath.split(path)
        with self.lock:
            for channel in self.channels.values():
                channel.notify(self.files[folder].id, {"name": name, **more, "mask": list(mask)})

    def upload_overflowing(self, *paths):
        """The uploads' events do not fit the subscriptions' queues."""
        with self.lock:
            channels, self.channels = self.channels, {}
            self.upload(*paths)
            self.channels = channels
            for channel in channels.values():
                for folder in {posixpath.dirname(path) for path in paths}:
                    channel.notify(self.files[folder].id, {"mask": ["IN_Q_OVERFLOW"]})

    def pass_time(self, seconds):
        """Ages the channels that have no listener."""
        with self.lock:
            for key, channel in list(self.channels.items()):
                if not channel.listener and time.monotonic() + seconds - channel.left_at > channel.timeout:
                    del self.channels[key]

    def watched(self):
        with self.lock:
            return sorted(each["path"] for c in self.channels.values() for each in c.watches().values())

    def up(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), _Handler)
        self._server.dcache, self._server.sockets = self, self._sockets
        self._server.handle_error = lambda *_: None
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        threading.Thread(target=self._keep_time, args=(self._server,), daemon=True).start()
        return self

    def down(self):
        """Channels live in memory, so they go too."""
        server, self._server = self._server, None
        if not server:
            return
        server.shutdown()
        server.server_close()
        with self.lock:
            for channel in self.channels.values():
                channel.dismiss("SHUTDOWN")
            self.channels = {}
        for each in list(self._sockets):
            with suppress(OSError):
                socket.socket.shutdown(each, socket.SHUT_RD)

    def user(self, authorization):
        scheme, _, credential = authorization.partition(" ")
        if scheme == "Basic":
            user, _, password = base64.b64decode(credential).decode().partition(":")
            return user if self.passwords.get(user) == password else None
        return self.tokens.get(credential) if scheme == "Bearer" else None

    def answer(self, user, method, path, query, body):
        """(status, headers, content), or a channel to stream."""
        if path.startswith("/namespace/") and method == "GET":
            return 200, {}, self._list(unquote(path.removeprefix("/namespace")), query)
        match method, path.split("/", 6)[1:]:
            case "GET", ["events"]:
                limits = {"maximumPerUser": self.most_channels, "lifetimeWhenDisconnected": LIFETIME}
                return 200, {}, {"channels": limits}
            case "GET", ["events", "channels"]:
                own = [each for each in self.channels.values() if each.owner == user]
                return 200, {}, [c.url for c in own if c.client_id == query.get("client-id", c.client_id)]
            case "POST", ["events", "channels"]:
                if sum(each.owner == user for each in self.channels.values()) >= self.most_channels:
                    raise Refusal(429, "Too Many Channels")
                key = uuid.uuid4().hex
                url = f"{self.public_url}/events/channels/{key}"
                self.channels[key] = Channel(url, user, body.get("client-id", "")[:256], self.buffer_size)
                return 201, {"Location": url}, None
            case _, ["events", "channels", key, *rest] if key in self.channels:
                if self.channels[key].owner != user:
                    raise Refusal(403)
                return self._answer_for_channel(key, method, rest, body)
        raise Refusal(404)

    def _answer_for_channel(self, key, method, rest, body):
        channel = self.channels[key]
        url = "/".join([channel.url, *rest])
        match method, rest:
            case "STREAM", []:
                return channel
            case "GET", []:
                return 200, {}, {"timeout": channel.timeout}
            case "PATCH", []:
                if not LIFETIME["minimum"] <= body["timeout"] <= LIFETIME["maximum"]:
                    raise Refusal(400, "timeout is out of range")
                channel.timeout = body["timeout"]
            case "DELETE", []:
                self.channels.pop(key).dismiss()
            case "GET", ["subscriptions"]:
                return 200, {}, list(channel.subscriptions)
            case "POST", ["subscriptions", "metronome"]:
                if not 0 < body["delay"] <= 300:
                    raise Refusal(400, "Bad selector: delay")
                return channel.subscribe("metronome", uuid.uuid4().hex, body)
            case "POST", ["subscriptions", "inotify"]:
                return channel.subscribe("inotify", self._target(body).id, body)
            case "GET", _ if url in channel.subscriptions:
                return 200, {}, channel.subscriptions[url]
            case "DELETE", _ if url in channel.subscriptions:
                channel.unsubscribe(url)
            case _:
                raise Refusal(404)
        return 204, {}, None

    def _target(self, selector):
        path, flags = selector["path"], set(selector.get("flags", ()))
        if flags - EVENTS - MODIFIERS:
            raise Refusal(400, "Bad selector: unknown flag")
        if path not in self.files:
            raise Refusal(400, f"Not found: {path}")
        if path in self.forbidden:
            raise Refusal(400, f"Permission denied: {path}")
        if "IN_ONLYDIR" in flags and not self._sort(path):
            raise Refusal(400, "Failed condition: not a directory")
        return self.files[path]

    def _list(self, path, query):
        if not all(query.get(key, "0").isdecimal() for key in ("offset", "limit")):
            raise Refusal(400, "limit and offset must be whole numbers")
        if path not in self.files:
            raise Refusal(404)
        if path in self.forbidden:
            raise Refusal(403)
        found = self.files[path].attributes()
        if query.get("children") == "true" and self._sort(path):
            inside = [each for each in self.files if each != path and posixpath.dirname(each) == path]
            random.shuffle(inside)
            page = inside[int(query.get("offset", 0)) :][: int(query.get("limit", len(inside)))]
            found["children"] = [
                {"fileName": posixpath.basename(p), **self.files[p].attributes()} for p in page
            ]
        return found

    def _sort(self, path):
        return ["IN_ISDIR"] if self.files[path].type == "DIR" else []

    def _keep_time(self, server):
        while self._server is server:
            time.sleep(0.02)
            with self.lock:
                self.pass_time(0)
                for channel in self.channels.values():
                    channel.tick(self.tick_scale)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.sockets.add(self.connection)
        try:
            super().handle()
        finally:
            self.server.sockets.discard(self.connection)

    def serve(self):
        dcache, address = self.server.dcache, urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        method = "STREAM" if self.headers.get("Accept") == "text/event-stream" else self.command
        query = {key: values[0] for key, values in parse_qs(address.query, keep_blank_values=True).items()}
        dcache.requests.append((method, self.path))
        answer = dcache.intercept(method, self.path)
        with dcache.lock:
            try:
                if not (user := dcache.user(self.headers.get("Authorization", ""))):
                    answer = 401, {}, None
                elif not address.path.startswith("/api/v1/"):
                    raise Refusal(404)
                answer = answer or dcache.answer(user, method, address.path[len("/api/v1") :], query, body)
            except Refusal as refusal:
                problem = {"status": str(refusal.status), "title": HTTPStatus(refusal.status).phrase}
                answer = refusal.status, {}, {**problem, "detail": refusal.detail}
            if isinstance(answer, Channel):
                answer.connect(listener := queue.SimpleQueue(), self.headers.get("Last-Event-ID", ""))
        if isinstance(answer, Channel):
            self._stream(answer, listener)
            return
        status, headers, content = answer
        data = b"" if content is None else json.dumps(content).encode()
        self._begin(status, {"Content-Length": len(data), **headers})
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = do_DELETE = serve

    def _stream(self, channel, listener):
        """A listener that has gone is noticed only by sending to it."""
        self.close_connection = True
        with suppress(OSError):
            self._begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
            while data := listener.get():
                if not self.server.dcache.mute:
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
            self.wfile.write(b"0\r\n\r\n")
        with self.server.dcache.lock:
            channel.disconnect(listener)

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def date_time_string(self, timestamp=None):
        return super().date_time_string(time.time() + self.server.dcache.clock_lead)

    def log_message(self, *_):
        pass
