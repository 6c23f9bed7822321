"""The policies that the NiFi user has, against those that a workflow needs."""

from collections.abc import Callable, Iterator

from dcnios.deploy.doctor.findings import LACKING, LIMITED, OK, Finding
from dcnios.flow.components import nested
from dcnios.flow.definition import Definition
from dcnios.nifi.api import Nifi
from dcnios.nifi.client import Json
from dcnios.nifi.errors import NifiError


def user_rights(nifi: Nifi, wanted: Definition) -> Iterator[Finding]:
    user = nifi.client.get("/flow/current-user")
    root = nifi.client.get("/flow/process-groups/root", uiOnly="true")["permissions"]
    yield _policy("view and modify the root process group", _is_both(root), LACKING, "`apply`")
    contexts = user["parameterContextPermissions"]
    yield _policy("view and modify parameter contexts", _is_both(contexts), LACKING, "`apply`")
    for (permission, label), groups in _restrictions(nifi, wanted).items():
        has = may_use(user, permission)
        yield _policy(f"access restricted components: {label}", has, LACKING, named(groups))
    yield _policy("query provenance", user["provenancePermissions"]["canRead"], LIMITED, "`audit`")
    yield _policy("view counters", user["countersPermissions"]["canRead"], LIMITED, "the totals in `metrics`")


def may_use(user: Json, permission: str) -> bool:
    """Return whether the user may add the restricted components that need this permission."""
    return user["restrictedComponentsPermissions"]["canWrite"] or any(
        each["requiredPermission"]["id"] == permission and each["permissions"]["canWrite"]
        for each in user.get("componentRestrictionPermissions") or ()
    )


def data_rights(nifi: Nifi, empty_queue: str) -> Iterator[Finding]:
    """NiFi tells these only to someone who tries."""
    has = _is_permitted(lambda: nifi.list_queue(empty_queue))
    yield _policy("view the data of the root process group", has, LIMITED, "`failures` and `audit`")
    has = _is_permitted(lambda: nifi.empty_queue(empty_queue))
    yield _policy("modify the data of the root process group", has, LIMITED, "`--drop-data`")


def named(groups: list[str]) -> str:
    return ", ".join(f"'{name}'" for name in groups[:3]) + (" and others" if groups[3:] else "")


def _restrictions(nifi: Nifi, wanted: Definition) -> dict[tuple[str, str], list[str]]:
    required = {
        each["type"]: [restriction["requiredPermission"] for restriction in each["explicitRestrictions"]]
        for each in nifi.component_types()
        if each.get("explicitRestrictions")
    }
    found: dict[tuple[str, str], list[str]] = {}
    for name, group in wanted.groups.items():
        parts = nested(group.contents)
        types = {
            each["type"] for part in parts for each in (*part["processors"], *part["controllerServices"])
        }
        for permission in sorted({(p["id"], p["label"]) for each in types for p in required.get(each, ())}):
            found.setdefault(permission, []).append(name)
    return found


def _is_both(permissions: Json) -> bool:
    return bool(permissions["canRead"] and permissions["canWrite"])


def _is_permitted(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except NifiError as error:
        if error.status != 403:
            raise
        return False
    return True


def _policy(name: str, has: bool, otherwise: str, purpose: str) -> Finding:
    subject = f"The policy '{name}'"
    remedy = f"It is needed for {purpose}. Have NiFi's administrator add this user to it."
    return Finding(OK, subject) if has else Finding(otherwise, subject, remedy)
