"""A process group that is built through NiFi's REST interface, one request at a time, as its UI does."""

from dcnios.deploy.apply.run_state import switch_services
from dcnios.deploy.temporary import remove_group, within
from dcnios.flow.catalog import short_name
from tests.support.project import until

_PLACE = {"x": 0, "y": 0}


class HandBuilt:
    def __init__(self, api, name, parent="root"):
        self.api = api
        self.id = api.create(f"/process-groups/{parent}/process-groups", {"name": name, "position": _PLACE})[
            "id"
        ]

    @property
    def _types(self):
        """A test may load a bundle at any time."""
        return {short_name(java_class): java_class for java_class in self.api.bundles()}

    def group(self, name):
        return HandBuilt(self.api, name, self.id)

    def _add(self, section, sort, **component):
        own = self.api.create(f"/process-groups/{self.id}/{section}", {"position": _PLACE, **component})["id"]
        return {"id": own, "groupId": self.id, "type": sort}

    def processor(self, kind, properties=None, name=None, ends=(), **config):
        """A property may have its display name, since later releases have renamed the keys."""
        config |= {"autoTerminatedRelationships": list(ends)}
        made = self._add("processors", "PROCESSOR", type=self._types[kind], name=name or kind, config=config)
        if properties:
            path = f"/processors/{made['id']}"
            descriptors = self.api.client.get(path)["component"]["config"]["descriptors"]
            keys = {each["displayName"]: key for key, each in descriptors.items()}
            self.api.update(
                path, {"config": {"properties": {keys.get(k, k): v for k, v in properties.items()}}}
            )
        return made

    def service(self, kind, name, properties):
        return self._add("controller-services", "", type=self._types[kind], name=name, properties=properties)[
            "id"
        ]

    def port(self, direction, name):
        return self._add(f"{direction}-ports", f"{direction.upper()}_PORT", name=name)

    def funnel(self):
        return self._add("funnels", "FUNNEL")

    def connect(self, source, target, *relationships):
        ends = {"source": source, "destination": target, "selectedRelationships": list(relationships)}
        return self.api.create(f"/process-groups/{self.id}/connections", ends)["id"]

    def use_context(self, context):
        self.api.update(f"/process-groups/{self.id}", {"parameterContext": {"id": context}})

    def start(self, but=()):
        assert not switch_services(self.api, self.id, on=True)
        until(lambda: set(self.states().values()) == {"Stopped"})
        stopped = {each["id"] for each in but}
        for group in (self.id, *(each["id"] for each in self._all("processGroup"))):
            self.api.schedule(group, "RUNNING", lambda entity: entity["id"] not in stopped)
        until(lambda: all(state == "Running" for key, state in self.states().items() if key not in stopped))

    def states(self):
        return {each["id"]: each["runStatus"] for each in self._all("processor")}

    def queued(self, connection):
        return next(each["flowFilesQueued"] for each in self._all("connection") if each["id"] == connection)

    def _all(self, sort):
        return within(self.api.status(self.id), sort)

    def remove(self):
        remove_group(self.api, self.id, has_run=True)
