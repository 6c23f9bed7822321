"""The values that the templates of the AWS kinds have in common."""

from typing import Any

from dcnios.flow.group import StepGroup
from dcnios.flow.text import Secret
from dcnios.kinds.aws import keys
from dcnios.workflow.model import Settings

DOT_SEGMENT = "(?<![^/])[.][.]?(?![^/])"
"""A key is part of an address, in which a proxy or an HTTP client may resolve . and .. away."""

_ANSWERED = "s3.exception:contains('.s3.model.')"
"""The status and code may be those of an earlier try, unless this holds."""
_PASSING_ANSWER = (
    "s3.statusCode:matches('408|429|(?!501)5..'):or(${s3.errorCode:in("
    "'RequestTimeout', 'OperationAborted', 'ConditionalRequestConflict', 'ExpiredToken')})"
)


def add_credentials(settings: Settings, group: StepGroup) -> None:
    if settings["credentials"] == "nifi":
        group.add("parts/aws-credentials", from_host="true")
    else:
        key_id, secret = keys.keys_of(settings) or ("copied by apply", "copied by apply")
        group.add("parts/aws-credentials", from_host="false", key_id=Secret(key_id), secret=Secret(secret))


def add_queue_reader(settings: Settings, queue: str, group: StepGroup) -> None:
    add_credentials(settings, group)
    group.add(
        "sources/sqs",
        url=settings.get("queue_url") or f"the address of {queue}, which apply looks up",
        region=keys.region_of(settings),
        endpoint=keys.endpoint_of(settings),
    )


def bucket_values(settings: Settings) -> dict[str, Any]:
    """For a processor that reads or writes objects."""
    answer = (
        "literal('S3 answered '):append(${s3.statusCode}):append(' '):append(${s3.errorCode})"
        ":append(': '):append(${s3.errorMessage})"
    )
    silence = (
        "literal('S3 gave no answer ('):append(${s3.exception:substringAfterLast('.')})"
        ":append('). Check the endpoint, its certificate, and that NiFi has credentials.')"
    )
    unusable = "s3.exception:contains('IllegalArgument')"
    refusal = "'NiFi refused the key or a header of this object. Its log has the details.'"
    return {
        "bucket": settings[keys.BUCKET],
        "region": keys.region_of(settings),
        "endpoint": keys.endpoint_of(settings),
        "fault": f"${{{_ANSWERED}:ifElse(${{{answer}}}, ${{{unusable}:ifElse({refusal}, ${{{silence}}})}})}}",
        "is_outage": f"${{{_ANSWERED}:not():or(${{s3.statusCode:in('429', '503')}})}}",
        "fault_passes": f"${{{_ANSWERED}:ifElse(${{{_PASSING_ANSWER}}}, ${{{unusable}:not()}})}}",
    }
