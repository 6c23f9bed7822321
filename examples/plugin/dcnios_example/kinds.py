"""Declares a source and a destination: their keys, and the jobs that they run."""

from typing import ClassVar

from dcnios.plugin import (
    POLL,
    DestinationKind,
    Settings,
    SourceKind,
    StepGroup,
    add_delivery,
    add_poll,
    setting,
)
from dcnios_example import jobs


class OutboxSettings(Settings):
    database = setting.nifi_path("The SQLite file that has the table `outbox`.").required()
    lease_seconds = setting.integer(
        "A row that is still there after this time is taken again.", minimum=1
    ).default(300)


class Outbox(SourceKind[OutboxSettings]):
    """Makes a message of each row that an application adds to its table `outbox`, and deletes the row."""

    name = "Outbox"
    components: ClassVar = {POLL: POLL}
    example = "{name: events, database: /srv/shop.db}"
    is_serial = True

    def describe(self, settings: OutboxSettings) -> str:
        return f"Takes the rows of the table outbox in {settings.database}."

    def build(self, settings: OutboxSettings, group: StepGroup) -> None:
        own = {"database": settings.database, "lease_seconds": settings.lease_seconds}
        add_poll(group, "Take rows", jobs.take_rows, own)
        # This job gets a message only after NiFi has stored it, so a crash loses no row.
        group.sidecar("Delete row", jobs.delete_row, own)


class SignedFolderSettings(Settings):
    folder = setting.nifi_path("The folder to write to. While it is missing, messages wait.").required()
    key = setting.secret("The key for the signatures.").required()
    max_bytes = setting.integer("A larger message is a failure.", maximum=100_000_000).default(1_000_000)


class SignedFolder(DestinationKind[SignedFolderSettings]):
    """Writes each message to a file that is named after its HMAC-SHA256, so that any change shows."""

    name = "SignedFolder"
    components: ClassVar = {"Write signed file": "Write signed file"}
    example = "{name: evidence, folder: /srv/evidence, key: '${env:SIGNING_KEY}'}"

    def describe(self, settings: SignedFolderSettings) -> str:
        return f"Signs each message, and writes it to {settings.folder}."

    def build(self, settings: SignedFolderSettings, group: StepGroup) -> None:
        own = {"folder": settings.folder, "max_bytes": settings.max_bytes}
        add_delivery(group, "Write signed file", jobs.write_signed, own, secrets={"key": settings.key})
