"""Stands between a client and a server on loopback, and fails part way through."""

import select
import socket
import threading
from contextlib import suppress


class Relay:
    """After `limit` bytes of a connection it hangs up or, with `hangs`, passes nothing more on."""

    def __init__(self, port, limit, hangs=False):
        self.limit = limit
        self.connections = 0
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._closed = threading.Event()
        threading.Thread(target=self._accept, args=(port, hangs), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closed.set()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self, port, hangs):
        with suppress(OSError):
            while client := self._listener.accept()[0]:
                self.connections += 1
                threading.Thread(target=self._pass_on, args=(client, port, hangs), daemon=True).start()

    def _pass_on(self, client, port, hangs):
        with suppress(OSError), client, socket.create_connection(("127.0.0.1", port)) as server:
            passed = 0
            while passed < self.limit:
                sender = select.select([client, server], [], [])[0][0]
                if not (data := sender.recv(1 << 16)):
                    return
                (server if sender is client else client).sendall(data)
                passed += len(data)
            if hangs:
                self._closed.wait()
