from dataclasses import dataclass

OK, LIMITED, LACKING = "ok", "limited", "lacking"


@dataclass(frozen=True)
class Finding:
    verdict: str
    """With `limited`, the workflow runs, but something else does not."""
    subject: str
    remedy: str = ""
