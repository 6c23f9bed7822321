"""A queue, perhaps fed by a bucket, and the names by which we know our own parts of that in AWS."""

from dataclasses import asdict, dataclass
from urllib.parse import urlsplit

from dcnios.flow.marks import ResourceRecord
from dcnios.flow.text import short_hash
from dcnios.kinds.aws import keys
from dcnios.kinds.aws.account import NO_QUEUE, Account
from dcnios.workflow.model import Settings, Step
from dcnios.workflow.resources import Owner

PROVIDER = "aws"
OWNER_TAG = "dcnios-owner"
PREFIX = "dcnios"


def queue_of(settings: Settings) -> str:
    """A queue's name can have no dot, and a bucket's no underscore."""
    return str(settings["queue_name"] or f"{settings[keys.BUCKET].replace('.', '_')}_events")


def owner_tag(owner: Owner) -> str:
    return PREFIX + owner.workflow + owner.nifi


@dataclass
class Feed:
    element: str
    region: str
    endpoint: str
    queue: str
    bucket: str
    url: str = ""
    """Empty until the queue is found or made."""

    @classmethod
    def of_step(cls, step: Step) -> "Feed":
        settings = step.settings
        place = keys.region_of(settings), keys.endpoint_of(settings) or ""
        return cls(step.name, *place, queue_of(settings), settings.get(keys.BUCKET, ""))

    @classmethod
    def of_record(cls, record: ResourceRecord) -> "Feed":
        return cls(**{key: record.get(key, "") for key in cls.__dataclass_fields__})

    def record(self) -> ResourceRecord:
        return {"provider": PROVIDER, **{key: value for key, value in asdict(self).items() if value}}

    def __str__(self) -> str:
        return f"queue {self.queue}" + (f" of bucket {self.bucket}" if self.bucket else "")

    def account(self, access_keys: tuple[str, str] | None) -> Account:
        return Account(f"'{self.element}', {self}", self.region, self.endpoint or None, access_keys)

    def look_up(self, account: Account) -> None:
        found = account.find(NO_QUEUE, "sqs", "get_queue_url", QueueName=self.queue)
        self.url = found["QueueUrl"] if found else ""

    def has_queue_of(self, other: "Feed") -> bool:
        """By account and name, since one service may be reached at several addresses."""
        return (self.region, urlsplit(self.url).path) == (other.region, urlsplit(other.url).path)

    def label(self, owner: Owner) -> str:
        """The id of our notification, and of our statement in the queue's policy."""
        return owner_tag(owner) + self.label_ending

    @property
    def label_ending(self) -> str:
        return short_hash(f"{self.region} {self.queue} {self.bucket}")
