"""A bucket's notification configuration, which AWS reads and writes only as a whole. No I/O."""

from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import quote_plus, unquote_plus

from dcnios.kinds.aws.account import Json

QUEUES = "QueueConfigurations"
CREATED = "s3:ObjectCreated:*"


class KeyFilter(NamedTuple):
    prefix: str
    suffix: str

    @classmethod
    def of(cls, entry: Json) -> "KeyFilter":
        rules = entry.get("Filter", {}).get("Key", {}).get("FilterRules", [])
        values = {rule["Name"].lower(): unquote_plus(rule.get("Value") or "") for rule in rules}
        return cls(values.get("prefix", ""), values.get("suffix", ""))

    def overlaps(self, other: "KeyFilter") -> bool:
        starts = self.prefix.startswith(other.prefix) or other.prefix.startswith(self.prefix)
        return starts and (self.suffix.endswith(other.suffix) or other.suffix.endswith(self.suffix))

    def __str__(self) -> str:
        return f"{self.prefix}*{self.suffix}"


def new_entry(label: str, queue_arn: str, keys: KeyFilter) -> Json:
    rules = [
        {"Name": name, "Value": quote_plus(text, safe="/")} for name, text in keys._asdict().items() if text
    ]
    limits = {"Filter": {"Key": {"FilterRules": rules}}} if rules else {}
    return {"Id": label, "QueueArn": queue_arn, "Events": [CREATED], **limits}


def about_new_objects(configuration: Json) -> Iterator[Json]:
    for section in (QUEUES, "TopicConfigurations", "LambdaFunctionConfigurations"):
        for entry in configuration.get(section, []):
            if any(event.startswith(CREATED.removesuffix("*")) for event in entry["Events"]):
                yield entry


def delivers(entry: Json, queue_arn: str, keys: KeyFilter) -> bool:
    return entry.get("QueueArn") == queue_arn and CREATED in entry["Events"] and KeyFilter.of(entry) == keys


def without(configuration: Json, is_ours: Callable[[str], bool]) -> Json:
    kept = [entry for entry in configuration.get(QUEUES, []) if not is_ours(entry.get("Id", ""))]
    return {**configuration, QUEUES: kept}
