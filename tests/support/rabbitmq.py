"""A real RabbitMQ node on loopback, from the Debian package rabbitmq-server."""

import base64
import hashlib
import json

import pika

from dcnios.local.ports import free_port
from tests.support.authority import Authority
from tests.support.leaks import MARKER
from tests.support.programs import program
from tests.support.services import Service

USER = "flow"
PASSWORD = MARKER + ' #{x} $a "b" \\n é'
VIRTUAL_HOST = "rucio"

_ERLANG_OPTIONS = "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}"


class _PortMapper(Service):
    """Erlang would start one itself, and leave it running."""

    ready_line = b"epmd running"

    def __init__(self, folder):
        super().__init__(folder)
        self.command = ["epmd", "-d"]
        self.environment = {"ERL_EPMD_ADDRESS": "127.0.0.1", "ERL_EPMD_PORT": str(free_port())}


class Rabbit(Service):
    ready_line = b"Server startup complete"

    def __init__(self, folder):
        self.command = [program("rabbitmq-server", "rabbitmq-server")]
        super().__init__(folder)
        self.port, self.tls_port = free_port(), free_port()
        self.authority = Authority(folder / "ca")
        self._port_mapper = _PortMapper(folder / "epmd")
        self._configure()
        self.environment = {
            **self._port_mapper.environment,
            "HOME": str(folder),
            "RABBITMQ_NODENAME": "tests@localhost",
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": _ERLANG_OPTIONS,
            "RABBITMQ_CONF_ENV_FILE": str(folder / "none"),
            "RABBITMQ_CONFIG_FILE": str(folder / "rabbitmq.conf"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "plugins"),
            "RABBITMQ_MNESIA_BASE": str(folder / "data"),
            "RABBITMQ_LOG_BASE": str(folder / "logs"),
            "RABBITMQ_LOGS": "-",
        }

    def up(self):
        self._port_mapper.up()
        super().up()

    def kill(self):
        super().kill()
        self._port_mapper.kill()

    def send(self, queue, bodies):
        """Returns once the broker has stored them."""
        with self._connect() as connection:
            channel = connection.channel()
            channel.queue_declare(queue, durable=True)
            channel.tx_select()
            for body in bodies:
                channel.basic_publish("", queue, body, pika.BasicProperties(delivery_mode=2))
            channel.tx_commit()

    def waiting(self, queue):
        with self._connect() as connection:
            return connection.channel().queue_declare(queue, passive=True).method.message_count

    def _connect(self):
        login = pika.PlainCredentials(USER, PASSWORD)
        return pika.BlockingConnection(pika.ConnectionParameters("127.0.0.1", self.port, VIRTUAL_HOST, login))

    def _configure(self):
        salt = b"salt"
        hashed = base64.b64encode(salt + hashlib.sha256(salt + PASSWORD.encode()).digest()).decode()
        rights = dict.fromkeys(("configure", "write", "read"), ".*")
        definitions = {
            "users": [
                {
                    "name": USER,
                    "password_hash": hashed,
                    "hashing_algorithm": "rabbit_password_hashing_sha256",
                    "tags": "",
                }
            ],
            "vhosts": [{"name": VIRTUAL_HOST}],
            "permissions": [{"user": USER, "vhost": VIRTUAL_HOST, **rights}],
        }
        (self.folder / "definitions.json").write_text(json.dumps(definitions))
        identity = self.authority.pem("server")
        settings = {
            "listeners.tcp.1": f"127.0.0.1:{self.port}",
            "listeners.ssl.1": f"127.0.0.1:{self.tls_port}",
            # The certificate is not valid for this address.
            "listeners.ssl.2": f"127.0.0.2:{self.tls_port}",
            "ssl_options.cacertfile": self.authority.file,
            "ssl_options.certfile": identity,
            "ssl_options.keyfile": identity,
            "load_definitions": self.folder / "definitions.json",
        }
        (self.folder / "rabbitmq.conf").write_text("".join(f"{k} = {v}\n" for k, v in settings.items()))
