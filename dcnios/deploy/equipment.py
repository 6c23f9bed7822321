"""Whether a NiFi has the bundles that a flow needs. The private NiFi fetches what it lacks."""

from collections.abc import Callable, Mapping

from dcnios.errors import DcniosError
from dcnios.flow.definition import Definition
from dcnios.flow.target import Target, component_types
from dcnios.local.instance import LocalNifi
from dcnios.local.progress import Progress


class _Told(Progress):
    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell

    def step(self, description: str, total_bytes: int | None = None) -> None:
        self._tell(description)


def fetch_bundles(
    wanted: Definition, target: Target, tell: Callable[[str], None]
) -> tuple[bool, dict[str, str]]:
    """Whether the private NiFi has gained any, and why it could not get the others."""
    groups = wanted.groups.values()
    bundles = {bundle for group in groups for bundle in group.missing}
    if not target.has("ExecuteScript") and any(group.uses_sidecar for group in groups):
        bundles.add(component_types()["ExecuteScript"].artifact)
    reasons = LocalNifi.default().add_bundles(sorted(bundles), _Told(tell)) if bundles else {}
    return bool(bundles - reasons.keys()), reasons


def lacking(wanted: Definition, reasons: Mapping[str, str], otherwise: str) -> list[str]:
    return [
        f"'{group.name}' needs the bundle {bundle}. {reasons.get(bundle, otherwise)}"
        for group in wanted.groups.values()
        for bundle in sorted(group.missing)
    ]


def require_bundles(wanted: Definition, reasons: Mapping[str, str]) -> None:
    if lines := lacking(wanted, reasons, "Have it added to this NiFi."):
        raise DcniosError("\n".join(lines))
