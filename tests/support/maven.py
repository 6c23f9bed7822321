"""A Maven repository on loopback, which can misbehave."""

import hashlib
import io
import threading
import zipfile
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from dcnios.local.lock import Artifact, Pin


class Repository(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files: dict[str, bytes] = {}
        self.requests: Counter[str] = Counter()
        self.transfers_to_cut = 0
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def publish(self, artifact: Artifact, content: bytes) -> Pin:
        self.files[artifact.path] = content
        self.files[f"{artifact.path}.sha1"] = hashlib.sha1(content).hexdigest().encode()
        return Pin(hashlib.sha256(content).hexdigest(), len(content))


class _Handler(BaseHTTPRequestHandler):
    server: Repository

    def do_GET(self) -> None:
        path = self.path.lstrip("/")
        self.server.requests[path] += 1
        if path not in self.server.files:
            self.send_error(404)
            return
        content = self.server.files[path]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.server.transfers_to_cut:
            self.server.transfers_to_cut -= 1
            content = content[: len(content) // 2]
        self.wfile.write(content)

    def log_message(self, format: str, *args: object) -> None:
        pass


def empty_nar(artifact: Artifact, parent: Artifact | None = None, note: str = "") -> bytes:
    lines = [f"Nar-Group: {artifact.group}", f"Nar-Id: {artifact.name}", f"Nar-Version: {artifact.version}"]
    if parent:
        lines += [
            f"Nar-Dependency-Group: {parent.group}",
            # Wrapped, as Java wraps a long line.
            f"Nar-Dependency-Id: {parent.name[:5]}\r\n {parent.name[5:]}",
            f"Nar-Dependency-Version: {parent.version}",
        ]
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("META-INF/MANIFEST.MF", "\r\n".join([*lines, ""]))
        archive.writestr("note", note)
    return content.getvalue()
