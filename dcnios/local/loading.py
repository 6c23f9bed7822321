"""Asks a running NiFi whether it has loaded a bundle."""

import time

from dcnios.errors import DcniosError
from dcnios.local.nar import Nar
from dcnios.local.process import wait_for
from dcnios.nifi.client import Client

LOAD_SECONDS = 90
# The Java interface, and the endpoint and key under which NiFi lists its implementations.
LISTINGS = (
    ("org.apache.nifi.processor.Processor", "/flow/processor-types", "processorTypes"),
    (
        "org.apache.nifi.controller.ControllerService",
        "/flow/controller-service-types",
        "controllerServiceTypes",
    ),
)


def wait_until_loaded(bundle: Nar, client: Client) -> None:
    """A bundle with neither processors nor services, such as a parent, shows no sign of being loaded."""
    for interface, path, key in LISTINGS:

        def is_listed(path: str = path, key: str = key) -> bool:
            return bool(client.get(path, bundleArtifactFilter=bundle.artifact.name)[key])

        # Counted from its arrival, so that a bundle that never loads is waited for only once.
        patience = bundle.file.stat().st_ctime + LOAD_SECONDS - time.time()
        if not is_listed() and bundle.provides(interface) and not wait_for(is_listed, patience):
            raise DcniosError(
                f"NiFi did not load {bundle.artifact.filename}. `dcnios-cli local logs` shows the reason."
            )
