"""This module keeps the label beside each step's group up to date. NiFi stops nothing to change a label."""

from dcnios.deploy.state import Live
from dcnios.flow.definition import Definition
from dcnios.flow.links import innermost
from dcnios.nifi.api import Nifi


def update_captions(nifi: Nifi, live: Live, wanted: Definition) -> None:
    """Put each label beside its group, wherever the user has dragged that. Users' own labels stay."""
    for name in live.captions.keys() - wanted.captions.keys():
        nifi.remove(f"/labels/{live.captions[name]['instanceIdentifier']}")
    for name, caption in wanted.captions.items():
        label, now = caption.beside(live.groups[name].contents["position"]), live.captions.get(name)
        if not now:
            call = innermost(wanted.groups[name].mark.within)
            nifi.create(f"/process-groups/{live.calls[call].id if call else live.id}/labels", label)
        elif any(now.get(key) != value for key, value in label.items()):
            nifi.update(f"/labels/{now['instanceIdentifier']}", label)
