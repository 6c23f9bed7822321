"""Gives the owner the permissions that NiFi's initial administrator lacks."""

from dcnios.nifi.client import Client
from dcnios.nifi.errors import NotFound

READ = ("read",)
BOTH = ("read", "write")
# The initial administrator already has the flow, controller, tenants, policies and restricted components.
WANTED = {
    "/process-groups/{root}": BOTH,
    "/data/process-groups/{root}": BOTH,
    "/provenance-data/process-groups/{root}": READ,
    "/provenance": READ,
    "/counters": BOTH,
    "/system": READ,
    "/parameter-contexts": BOTH,
}


def grant_to_owner(client: Client) -> None:
    root = client.get("/flow/process-groups/root", uiOnly="true")["processGroupFlow"]["id"]
    identity = client.get("/flow/current-user")["identity"]
    users = client.get("/tenants/users")["users"]
    owner = next(user["id"] for user in users if user["component"]["identity"] == identity)
    for pattern, actions in WANTED.items():
        resource = pattern.format(root=root)
        for action in actions:
            if not _exists(client, action, resource):
                policy = {"resource": resource, "action": action, "users": [{"id": owner}]}
                client.post("/policies", {"revision": {"version": 0}, "component": policy})


def _exists(client: Client, action: str, resource: str) -> bool:
    try:
        # NiFi may answer with the policy that the resource inherits.
        return bool(client.get(f"/policies/{action}{resource}")["component"]["resource"] == resource)
    except NotFound:
        return False
