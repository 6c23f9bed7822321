"""The job that stores an object, against moto, while another writer takes the same key."""

import io
import re

import pytest

from dcnios.sidecar.connectors.s3 import bucket as buckets
from dcnios.sidecar.connectors.s3 import store_object
from dcnios.sidecar.connectors.s3.bucket import Bucket
from dcnios.sidecar.host.messages import Message, Outputs, Park, Retry, Spooled
from tests.support.aws import REGION, fake_aws
from tests.support.web import Web

PART = 5 << 20
BODIES = pytest.mark.parametrize("body", [b"ours", b"a" * PART + b"end"], ids=["whole", "in parts"])


@pytest.fixture(scope="module")
def aws(tmp_path_factory):
    with fake_aws(tmp_path_factory.mktemp("aws")) as fake:
        buckets._session.cache_clear()  # It was made before the configuration was replaced.
        yield fake


@pytest.fixture
def web():
    yield (server := Web())
    server.down()


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(store_object, "_PART_BYTES", PART)

    def run(bucket, body, on_collision="keep_both"):
        (tmp_path / "spool").write_bytes(body)
        settings = {"bucket": bucket, "on_collision": on_collision, "pass_on": False}
        with (tmp_path / "spool").open("rb") as spool:
            spooled = Spooled({store_object.KEY: "d.1/a.csv"}, 0, len(body))
            message = Message(spooled, spool.fileno(), lambda: None)
            store_object.handle(message, Outputs({}, io.BytesIO(), lambda: None), settings)

    return run


@pytest.fixture
def contested(aws):
    """Return a bucket in which another writer takes the key just after our look-up."""
    bucket = Bucket(aws.new_bucket(), REGION, aws.endpoint, has_keys=False)

    def take(**_):
        aws.s3.put_object(Bucket=bucket.name, Key="d.1/a.csv", Body=b"theirs")

    bucket._client.meta.events.register("after-call.s3.HeadObject", take)
    return bucket


@BODIES
def test_both_objects_are_kept(aws, contested, store, body):
    store(contested, body)
    objects = aws.objects(contested.name)
    assert objects.pop("d.1/a.csv") == b"theirs"
    [(key, stored)] = objects.items()
    assert re.fullmatch(r"d\.1/a_\d{8}T\d{9}Z-[0-9a-f]{8}\.csv", key) and stored == body
    assert "Uploads" not in aws.s3.list_multipart_uploads(Bucket=contested.name)


@BODIES
def test_ours_fails_on_request(aws, contested, store, body):
    with pytest.raises(Park, match="exists already"):
        store(contested, body, "fail")
    assert aws.objects(contested.name) == {"d.1/a.csv": b"theirs"}


def test_a_store_without_the_condition_is_written_to_plainly(aws, store, web):
    answers = [404, 409, 404, 501, 200]
    conflict = (409, {}, b"<Error><Code>ConditionalRequestConflict</Code></Error>")
    web.answer = lambda request: conflict if (status := answers.pop(0)) == 409 else status
    bucket = Bucket("lab", REGION, web.up().url, has_keys=False)
    with pytest.raises(Retry, match="409"):
        store(bucket, b"")
    store(bucket, b"")
    assert [each.headers["If-None-Match"] for each in web.requests[-2:]] == ["*", None]
    assert not [name for name in web.requests[-1].headers if "checksum" in name.lower()]
