"""What is made in AWS and removed from it, against moto and without a NiFi."""

import json
import uuid

import pytest
import yaml

from dcnios.deploy import resources
from dcnios.errors import DcniosError
from dcnios.kinds.aws.account import Account
from dcnios.workflow.resources import Owner
from tests.support.aws import KEYS, REGION, fake_aws
from tests.support.leaks import MARKER
from tests.workflow.support import load, rendered

pytestmark = pytest.mark.xdist_group("aws")

CREATED = ["s3:ObjectCreated:*"]
OPEN = {"Sid": "theirs", "Effect": "Allow", "Principal": {"AWS": "*"}, "Action": "SQS:SendMessage"}


@pytest.fixture(scope="module")
def aws(tmp_path_factory):
    with fake_aws(tmp_path_factory.mktemp("aws")) as fake:
        yield fake


@pytest.fixture(autouse=True)
def writes(tmp_path, monkeypatch):
    """The operations, other than reading ones, that the product has sent."""
    monkeypatch.chdir(tmp_path)
    sent, call = [], Account.call

    def recording(self, service, operation, **arguments):
        sent.extend([] if operation.startswith(("get_", "list_")) else [operation])
        return call(self, service, operation, **arguments)

    monkeypatch.setattr(Account, "call", recording)
    return sent


class Deployment:
    """Keeps the records, as NiFi would."""

    def __init__(self, workflow=None, nifi="1" * 12):
        self.owner = Owner(workflow or uuid.uuid4().hex[:12], nifi)
        self.records, self.told = [], []

    def survey(self, **sources):
        self.workflow = load(yaml.safe_dump({"nifi": {"endpoint": "local", "Source": sources}}))
        return resources.survey_set_up(self.workflow, self.owner)

    def apply(self, **sources):
        surveys, outside = self.survey(**sources), self._outside()
        for survey in surveys:
            outside.carry_out(survey)
        in_use = resources.records_of(surveys)
        unused = [record for record in self.records if record not in in_use]
        self.records = [*in_use, *outside.remove_unused(self.workflow, unused, in_use)]
        self.workflow = resources.completed(self.workflow, surveys)
        return outside.made

    def delete(self):
        outside = self._outside()
        outside.remove_all(self.workflow, self.records)
        return outside.made

    def _outside(self):
        self.told.clear()
        return resources.Outside(self.owner, lambda change: None, self.told.append)


def new_queue(aws, name, *statements):
    policy = {"Policy": json.dumps({"Id": "theirs", "Statement": statements})} if statements else {}
    aws.sqs.create_queue(QueueName=name, Attributes=policy)
    return aws.attributes(name)["QueueArn"]


def notify(aws, bucket, **sections):
    aws.s3.put_bucket_notification_configuration(Bucket=bucket, NotificationConfiguration=sections)
    return aws.notifications(bucket)


def entry(name, arn, prefix=None, events=CREATED):
    limits = {"Filter": {"Key": {"FilterRules": [{"Name": "prefix", "Value": prefix}]}}} if prefix else {}
    return {"Id": name, "QueueArn": arn, "Events": events, **limits}


def test_a_bucket_gets_a_queue_of_its_own_beside_its_other_notifications(aws, writes):
    bucket, queue, ours = aws.new_bucket("lab.data"), "lab_data_events", Deployment()
    arn = new_queue(aws, "neighbour")
    topic = {"Id": "t", "TopicArn": f"arn:aws:sns:{REGION}:123456789012:t", "Events": ["s3:ObjectRemoved:*"]}
    before = notify(aws, bucket, QueueConfigurations=[entry("n", arn, "out/")], TopicConfigurations=[topic])
    source = [aws.element("new", AWS_S3_BUCKET=bucket, prefix="in/ñ +", suffix=".tif")]

    planned = [change.text for change in ours.survey(S3=source)[0].changes]
    assert (len(planned), writes) == (3, [])
    assert ours.apply(S3=source) == planned
    assert aws.url(queue).endswith(ours.records[0]["url"].removeprefix(aws.endpoint))
    assert ours.records[0]["url"] in json.dumps(rendered(ours.workflow))
    assert MARKER not in json.dumps([ours.records, rendered(ours.workflow)])
    (statement,) = aws.statements(queue)
    assert statement["Principal"] == {"Service": "s3.amazonaws.com"}
    assert statement["Condition"] == {
        "ArnLike": {"aws:SourceArn": "arn:aws:s3:::lab.data"},
        "StringEquals": {"aws:SourceAccount": "123456789012"},
    }
    theirs, added = aws.notifications(bucket)["QueueConfigurations"]
    assert [theirs] == before["QueueConfigurations"]
    assert [rule["Value"] for rule in added["Filter"]["Key"]["FilterRules"]] == ["in/%C3%B1+%2B", ".tif"]

    writes.clear()
    assert (ours.apply(S3=source), writes, ours.told) == ([], [], [])
    assert aws.held(queue) == 1, "S3's test event"
    assert ours.delete()[-1] == f"- SQS queue {queue}"
    assert (aws.url(queue), aws.notifications(bucket)) == (None, before)


def test_what_the_original_made_is_used_as_it_is_and_stays(aws, writes):
    bucket, ours = aws.new_bucket("older"), Deployment()
    before = notify(
        aws, bucket, QueueConfigurations=[entry("older_event", new_queue(aws, "older_events", OPEN))]
    )
    aws.sqs.purge_queue(QueueUrl=aws.url("older_events"))
    with pytest.raises(DcniosError, match=r"'older_event' for \*, which sends other events"):
        ours.apply(GetS3=[aws.element("new", AWS_S3_BUCKET=bucket, prefix="in/")])
    with pytest.raises(DcniosError, match="S3 allows no second one"):
        ours.apply(GetS3=[aws.element("new", AWS_S3_BUCKET=bucket, queue_name="second")])
    assert ours.apply(GetS3=[aws.element("new", AWS_S3_BUCKET=bucket)]) == []
    assert "lets anyone send" in ours.told[0]
    assert (ours.delete(), writes) == ([], [])
    assert ours.told == ["Left the SQS queue older_events, because it is not tagged as this deployment's."]
    assert (aws.notifications(bucket), aws.statements("older_events")) == (before, [OPEN])


def test_a_queue_of_somebody_else_keeps_its_policy(aws):
    bucket, ours = aws.new_bucket(), Deployment()
    new_queue(aws, "shared", OPEN)
    ours.apply(S3=[aws.element("new", AWS_S3_BUCKET=bucket, queue_name="shared")])
    assert [each == OPEN for each in aws.statements("shared")] == [True, False]
    ours.delete()
    assert (aws.statements("shared"), aws.notifications(bucket), aws.held("shared")) == ([OPEN], {}, 1)


def test_a_change_removes_what_is_no_longer_needed_unless_it_holds_messages(aws, writes):
    first, second, ours = aws.new_bucket(), aws.new_bucket(), Deployment()
    ours.apply(S3=[aws.element("new", AWS_S3_BUCKET=first, queue_name="one")])
    aws.s3.put_object(Bucket=first, Key="unread", Body="")

    writes.clear()
    moved = [aws.element("new", AWS_S3_BUCKET=first, queue_name="two")]
    ours.apply(S3=moved)
    assert writes.count("put_bucket_notification_configuration") == 1
    assert [e["QueueArn"][-4:] for e in aws.notifications(first)["QueueConfigurations"]] == [":two"]
    assert "Left the SQS queue one, because it holds messages" in ours.told[0]
    writes.clear()
    assert (ours.apply(S3=moved), writes) == ([], [])
    (unread,) = aws.sqs.receive_message(QueueUrl=aws.url("one"), MaxNumberOfMessages=10)["Messages"]
    assert ours.apply(S3=moved) == [], "A message that is being read counts too."
    aws.sqs.delete_message(QueueUrl=aws.url("one"), ReceiptHandle=unread["ReceiptHandle"])
    assert ours.apply(S3=moved) == ["- SQS queue one"]

    moved[0]["AWS_S3_BUCKET"] = second
    ours.apply(S3=moved)
    assert aws.notifications(first) == {}
    assert [s["Condition"]["ArnLike"]["aws:SourceArn"] for s in aws.statements("two")] == [
        f"arn:aws:s3:::{second}"
    ]
    same_service = {**moved[0], "name": "renamed", "endpoint": aws.sqs.meta.endpoint_url}
    assert ours.apply(S3=[same_service]) == []
    ours.apply(SQS=[aws.element("plain", queue_name="two"), aws.element("ordered", queue_name="o.fifo")])
    assert (aws.notifications(second), aws.statements("two"), len(ours.records)) == ({}, [], 2)
    assert aws.attributes("o.fifo")["MessageRetentionPeriod"] == "1209600"
    assert "- SQS queue o.fifo" in ours.delete()


def test_deployments_leave_each_other_alone(aws):
    bucket, old = aws.new_bucket(), Deployment()
    source = [aws.element("new", AWS_S3_BUCKET=bucket, queue_name="moving", prefix="a")]
    old.apply(S3=source)
    with pytest.raises(DcniosError, match="another workflow reads the queue moving"):
        Deployment().apply(S3=source)
    with pytest.raises(DcniosError, match="'new' and 'too' take the same objects"):
        old.apply(S3=[*source, aws.element("too", AWS_S3_BUCKET=bucket, suffix="b")])

    on_another_nifi = Deployment(old.owner.workflow, "2" * 12)
    with pytest.raises(DcniosError, match="on this NiFi or another"):
        on_another_nifi.apply(S3=source)
    on_another_nifi.apply(S3=[aws.element("new", AWS_S3_BUCKET=bucket, queue_name="trial", prefix="b")])
    on_another_nifi.delete()
    assert len(aws.notifications(bucket)["QueueConfigurations"]) == len(aws.statements("moving")) == 1
    old.apply(S3=source)
    old.records = []  # As after an interrupted first apply.
    old.delete()
    assert (aws.url("moving"), aws.notifications(bucket)) == (None, {})


def test_a_queue_that_another_workflow_s_bucket_feeds_stays(aws):
    reader, feeder = Deployment(), Deployment()
    reader.apply(SQS=[aws.element("read", queue_name="fed")])
    feeder.apply(S3=[aws.element("feed", AWS_S3_BUCKET=aws.new_bucket(), queue_name="fed")])
    reader.delete()
    assert aws.url("fed") and "lets somebody else use it" in reader.told[-1]


def test_a_missing_bucket_makes_nothing(aws, writes):
    with pytest.raises(DcniosError, match=r"'new', queue absent_events of bucket absent: .* NoSuchBucket"):
        Deployment().apply(S3=[aws.element("new", AWS_S3_BUCKET="absent")])
    assert writes == []


def test_whose_credentials_reach_nifi(aws, monkeypatch):
    ours = Deployment()

    def service(**keys):
        ours.apply(SQS=[aws.element("in", queue_name="keys", **keys)])
        (group,) = rendered(ours.workflow)["flowContents"]["processGroups"]
        secret = ours.workflow.elements[0].steps[0].settings["AWS_SECRET_ACCESS_KEY"]
        return group["controllerServices"][0]["properties"], secret and secret.value

    assert (service()[1], ours.told) == (KEYS["AWS_SECRET_ACCESS_KEY"], [])
    assert service(keys={})[1] == f"caller {MARKER}"
    assert ours.told[0].startswith("warning: NiFi gets a copy of your own AWS keys, from your environment")
    monkeypatch.setenv("AWS_SESSION_TOKEN", "for an hour")
    with pytest.raises(DcniosError, match="temporary, and would expire in NiFi"):
        service(keys={})
    assert (service(keys={}, credentials="nifi"), ours.told) == (({"default-credentials": "true"}, None), [])

    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    with pytest.raises(DcniosError, match="no AWS credentials to give to NiFi"):
        service(keys={})
    assert ours.apply(HTTP=[{"name": "in", "port": 1}]) == []
    assert "Not cleaned up" in ours.told[0]
    with pytest.raises(
        DcniosError, match=r"may remain outside NiFi:\n  'in', queue keys: .* no AWS credentials"
    ):
        ours.delete()
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "again")
    assert ours.delete() == ["- SQS queue keys"]
