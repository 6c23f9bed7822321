"""pyftpdlib on loopback, with the same members as the servers in sftp.py."""

import threading

from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler, TLS_FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

from dcnios.local.ports import free_port
from tests.support.authority import Authority
from tests.support.sftp import PASSWORD


class Ftp:
    """`handler` is this server's own class, so a test may change it."""

    def __init__(self, folder, tls=True, mlsd=True):
        self.root = folder / "files"
        self.root.mkdir(parents=True)
        self.passwords = passwords = []
        password = PASSWORD.replace("${", "$${")
        self.keys = {"host": "127.0.0.1", "port": free_port(), "user": "ada", "password": password}
        base = TLS_FTPHandler if tls else FTPHandler

        class Handler(base):
            authorizer = DummyAuthorizer()
            auth_failed_timeout = 0
            proto_cmds = {key: each for key, each in base.proto_cmds.items() if mlsd or key != "MLSD"}  # noqa: RUF012

            def ftp_PASS(self, line):
                passwords.append(line)
                super().ftp_PASS(line)

        Handler.authorizer.add_user("ada", PASSWORD, str(self.root), perm="elradfmw")
        if tls:
            authority = Authority(folder / "authority")
            Handler.certfile, Handler.ssl_context = str(authority.pem("server")), None
            Handler.tls_control_required = Handler.tls_data_required = True
        self.keys |= {"ca_file": str(authority.file)} if tls else {"tls": False}
        self.handler = Handler
        self._thread = None

    @property
    def logins(self):
        return len(self.passwords)

    def up(self):
        server = FTPServer(("127.0.0.1", self.keys["port"]), self.handler, IOLoop())
        self._stopped = stopped = threading.Event()

        def serve():
            while not stopped.is_set():
                server.ioloop.loop(0.02, blocking=False)
            server.close_all()

        self._thread = threading.Thread(target=serve, daemon=True)
        self._thread.start()

    def kill(self):
        if self._thread:
            self._stopped.set()
            self._thread.join()
            self._thread = None
