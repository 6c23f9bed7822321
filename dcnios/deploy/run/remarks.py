"""What NiFi says about the elements while a run lasts."""

from dcnios.deploy.live import Live
from dcnios.deploy.status import read_statuses, with_reasons
from dcnios.nifi.api import Nifi, bulletin_key, bulletin_text

_REPORTER = "Report for "


class Remarks:
    def __init__(self, nifi: Nifi) -> None:
        self._nifi = nifi
        self._seen = {bulletin_key(bulletin) for bulletin in nifi.bulletins()}
        self.latest: dict[str, str] = {}
        """By element, why it is held up."""
        self.faults: dict[str, list[str]] = {}
        """By element, those that belong to no message, such as a folder that cannot be read."""

    def read_bulletins(self, live: Live) -> None:
        fresh = [
            b for b in self._nifi.bulletins() if b["level"] == "ERROR" and bulletin_key(b) not in self._seen
        ]
        self._seen |= set(map(bulletin_key, fresh))
        owners = {each.id: (group, each) for group in live.groups.values() for each in group.components}
        for bulletin in (each for each in fresh if each.get("sourceId") in owners):
            group, component = owners[bulletin["sourceId"]]
            element, text = group.mark.element, bulletin_text(bulletin)
            if not component.name.startswith(_REPORTER):
                self.latest[element] = text
            elif text not in self.faults.setdefault(element, []):
                self.faults[element].append(text)

    def read_retries(self, live: Live) -> None:
        for status in read_statuses(self._nifi, [live.id]):
            elements = with_reasons(self._nifi, status).elements
            self.latest |= {each.name: each.reason for each in elements if each.retrying and each.reason}
