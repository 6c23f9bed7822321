"""`ssl_context`: key and trust stores on the NiFi host, under the original's key names."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dcnios.flow.group import StepGroup
from dcnios.flow.text import Expression, Secret
from dcnios.nodes import Node
from dcnios.workflow.fields import Choice, Field, NifiPath, Section
from dcnios.workflow.model import Objection, Settings
from dcnios.workflow.reading import Reading

_STORES = ("Keystore", "Truststore")


@dataclass(frozen=True)
class _StorePath(NifiPath):
    def parse(self, node: Node, reading: Reading) -> str:
        name = reading.text(node)
        return (
            super().parse(node, reading)
            if reading.is_local or name.startswith(("/", ".", "~"))
            else f"./data/{name}"
        )


def _store_fields(store: str, holds: str) -> tuple[Field, ...]:
    return (
        _StorePath(
            f"{store}_Filename",
            f"The store with {holds}. A bare name is in NiFi's `data` folder, or with `endpoint: local` "
            "beside this file.",
        ),
        Field(f"{store}_Password", "Its password.", secret=True),
        Choice(
            f"{store}_Type", "Its format. Default: PKCS12 for `.p12` and `.pfx`, else JKS.", ("PKCS12", "JKS")
        ),
    )


SSL_CONTEXT = Section(
    "ssl_context",
    "Key and trust stores on the NiFi host.",
    (
        *_store_fields("Keystore", "our key and certificate"),
        Field("Key_Password", "The key's password, if it is not the key store's.", secret=True),
        *_store_fields("Truststore", "whom to trust"),
        Choice("SSL_Protocol", "The TLS version. Default: any.", ("TLS", "TLSv1.2", "TLSv1.3")),
    ),
)


def check_stores(stores: Settings) -> Iterator[Objection]:
    for store in _STORES:
        if bool(stores[f"{store}_Filename"]) != bool(stores[f"{store}_Password"]):
            yield Objection("ssl_context", f"{store}_Filename and {store}_Password go together.")


def check_client_stores(stores: Settings) -> Iterator[Objection]:
    yield from check_stores(stores)
    if not any(stores[f"{store}_{key}"] for store in _STORES for key in ("Filename", "Password")):
        yield Objection("ssl_context", "This needs Truststore_Filename or Keystore_Filename.")


def add_usual_trust(group: StepGroup) -> None:
    """The authorities that NiFi's Java trusts, for a processor that speaks TLS only if given a store."""
    group.add(
        "parts/key-stores",
        truststore=Expression("${java.home}/lib/security/cacerts"),
        truststore_password=Secret("changeit"),
        truststore_type="JKS",
    )


def add_stores(stores: Settings, group: StepGroup) -> None:
    group.add("parts/key-stores", **store_values(stores))


def store_values(stores: Settings) -> dict[str, Any]:
    values = {"protocol": stores["SSL_Protocol"], "key_password": stores["Key_Password"]}
    for store in _STORES:
        key, path = store.lower(), stores[f"{store}_Filename"]
        # Java reads a PKCS12 store as JKS too, but not the other way round.
        usual = path and ("PKCS12" if path.lower().endswith((".p12", ".pfx")) else "JKS")
        values |= {key: path, f"{key}_password": stores[f"{store}_Password"]}
        values[f"{key}_type"] = stores[f"{store}_Type"] or usual
    return values
