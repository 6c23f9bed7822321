"""moto's server on loopback, behind a relay that can be cut without losing moto's state."""

import json
import os
import socket
import subprocess
import sys
import threading
import uuid
from contextlib import contextmanager, suppress

import boto3
import pytest

from dcnios.local.ports import free_port
from tests.support.leaks import MARKER
from tests.support.project import until

REGION = "eu-west-1"
KEYS = {"AWS_ACCESS_KEY_ID": f"id{MARKER}", "AWS_SECRET_ACCESS_KEY": f"{MARKER}${{x}}#{{x}}'"}


class Relay:
    def __init__(self, target_port):
        self.port = free_port()
        self._target = ("127.0.0.1", target_port)
        self._listener = None
        self._sockets = []

    def up(self):
        self._listener = socket.create_server(("127.0.0.1", self.port))
        threading.Thread(target=self._accept, args=(self._listener,), daemon=True).start()

    def down(self):
        for each in filter(None, [self._listener, *self._sockets]):
            _close(each)
        self._listener, self._sockets = None, []

    def _accept(self, listener):
        with suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection(self._target)
                self._sockets += ends
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=_copy, args=pair, daemon=True).start()


def _copy(source, target):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    _close(target)


def _close(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()


class Aws:
    """The product goes through `relay`. A test's own clients, `s3` and `sqs`, do not."""

    def __init__(self, port):
        self.relay = Relay(port)
        self.endpoint = f"http://127.0.0.1:{self.relay.port}"
        session = boto3.Session("tester", "tester", region_name=REGION)
        self.s3, self.sqs = (
            session.client(s, endpoint_url=f"http://127.0.0.1:{port}") for s in ("s3", "sqs")
        )

    def element(self, name, keys=KEYS, **more):
        return {"name": name, "endpoint": self.endpoint, "AWS_DEFAULT_REGION": REGION, **keys, **more}

    def new_bucket(self, name=None):
        name = name or f"lab.{uuid.uuid4().hex[:8]}"
        self.s3.create_bucket(Bucket=name, CreateBucketConfiguration={"LocationConstraint": REGION})
        return name

    def objects(self, bucket):
        keys = [each["Key"] for each in self.s3.list_objects_v2(Bucket=bucket).get("Contents", [])]
        return {key: self.s3.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys}

    def count(self, bucket):
        return self.s3.list_objects_v2(Bucket=bucket)["KeyCount"]

    def notifications(self, bucket):
        found = self.s3.get_bucket_notification_configuration(Bucket=bucket)
        return {section: entries for section, entries in found.items() if section != "ResponseMetadata"}

    def url(self, queue):
        with suppress(self.sqs.exceptions.QueueDoesNotExist):
            return self.sqs.get_queue_url(QueueName=queue)["QueueUrl"]

    def attributes(self, queue):
        return self.sqs.get_queue_attributes(QueueUrl=self.url(queue), AttributeNames=["All"])["Attributes"]

    def statements(self, queue):
        return json.loads(self.attributes(queue).get("Policy") or "{}").get("Statement", [])

    def held(self, queue):
        attributes = self.attributes(queue)
        return sum(int(attributes[f"ApproximateNumberOfMessages{sort}"]) for sort in ("", "NotVisible"))

    def send(self, queue, bodies):
        url, bodies = self.url(queue), list(bodies)
        for start in range(0, len(bodies), 10):
            batch = [{"Id": str(n), "MessageBody": str(b)} for n, b in enumerate(bodies[start : start + 10])]
            self.sqs.send_message_batch(QueueUrl=url, Entries=batch)


@contextmanager
def _moto(log):
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            until(lambda: "Running on" in log.read_text())
            yield port
        finally:
            process.kill()


@contextmanager
def fake_aws(folder):
    """Meanwhile the caller's AWS configuration, for child processes too, is a pair of dummy keys."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
            patch.setenv(name, str(folder / "absent"))
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ACCESS_KEY_ID", f"caller{MARKER}")
        patch.setenv("AWS_SECRET_ACCESS_KEY", f"caller {MARKER}")
        with _moto(folder / "moto.log") as port:
            aws = Aws(port)
            aws.relay.up()
            try:
                yield aws
            finally:
                aws.relay.down()
