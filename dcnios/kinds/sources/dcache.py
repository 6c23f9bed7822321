"""The dCache source, which makes a message of each storage event."""

import posixpath
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar
from urllib.parse import urlsplit

from dcnios.flow.position import PositionedGroup
from dcnios.flow.text import Secret, short_hash
from dcnios.kinds.shared.http import basic_login, basic_user, header_value
from dcnios.kinds.shared.positions import PositionedSource
from dcnios.kinds.shared.tls import CA_FILE
from dcnios.kinds.sources.file import STATE_FOLDER
from dcnios.workflow import setting
from dcnios.workflow.keys import web_address
from dcnios.workflow.model import Diagnostic, Trait
from dcnios.workflow.setting import Settings

LIMITS = {"listen_seconds": 3, "silence_seconds": 15, "most_remembered": 20_000, "most_at_once": 5_000}
"""A remembered file takes 19 bytes of NiFi's state, and ZooKeeper allows a processor 1 MB."""


def _endpoint(text: str) -> str:
    if "?" in web_address(text) or "#" in text:
        raise ValueError("Expected the address of dCache's API, with nothing after a '?' or '#'.")
    address = text.rstrip("/")
    return address if urlsplit(address).path else f"{address}/api/v1"


def _folder(text: str) -> str:
    return posixpath.normpath("/" + text.lstrip("/"))


class DCacheSettings(Settings):
    endpoint = setting.text("The address of dCache's API, up to `/api/v1`.").check(_endpoint).required()
    folder = setting.text("The folder to watch.").check(_folder).required()
    user = setting.text("A user who may list that folder.").check(basic_user)
    password = setting.secret("That user's password.")
    token = setting.secret(
        "A bearer token or macaroon, in place of `user` and `password`.", check=header_value
    )
    recursive = setting.flag("Whether to watch subfolders too.").default(False)
    ca_file = CA_FILE
    statefile = setting.text(
        "Has no effect. It is accepted so that files for the original DCNiOS still load."
    )


class DCache(PositionedSource[DCacheSettings]):
    """Makes a message of each file that is uploaded to, or moved into, a folder of dCache.

    The message is the storage event, as OSCAR reads it:
    `{"event":{"name":"run7.dat","mask":["IN_CLOSE_WRITE"]},"subscription":"https://…"}`. Its `name` is the
    file's path under `folder`, which the attributes `path` and `filename` hold too.

    There is no message for a file that was there before the first poll, for a failed upload, or for a file
    that is gone when NiFi looks. OSCAR may be unable to download a file from a subfolder. Renaming a file or
    a subfolder counts as moving it in, so its files are sent under their new names.

    The source's [position](guides/pulling.md#the-position) advances only once NiFi has stored the messages.
    dCache loses events after an overflow, a restart, or a stop of over an hour. The source then lists the
    folder, and sends the files that it has not seen.

    It remembers the newest 20,000 files in NiFi's state, and older ones in a list under `state/dcnios` in
    NiFi's folder. A new primary node rebuilds that list. If events are lost during the rebuild, an old file
    that was moved in can be missed, and `status` says so. Changing `endpoint` or `folder` resets the
    position.

    It needs Python 3.9 on the NiFi host, and always runs as one task on the primary node. It keeps
    one event channel, which expires an hour after a `stop` or `delete`. While dCache cannot be reached, it
    tries again with pauses of up to 30 seconds, and `status` gives the reason.
    """

    name = "dCache"
    traits = Trait.STARTS_AT_FIRST_RUN
    flat = ("dCache",)
    components: ClassVar = {"ExecuteProcess": "Poll", "GetFile": "Poll", "Poll": "Poll"}
    example = """name: uploads
endpoint: https://dcache.example.org:3880/api/v1
user: ada
password: ${env:DCACHE_PASSWORD}
folder: /lab/in"""

    def describe(self, settings: DCacheSettings) -> str:
        return f"Announces each file that arrives in {settings.folder} at {settings.endpoint}."

    def check(self, settings: DCacheSettings) -> Iterator[Diagnostic]:
        if settings.token and (settings.user or settings.password):
            yield Diagnostic("token", "Give 'token', or 'user' and 'password', not both.")
        elif not settings.token and not (settings.user and settings.password):
            yield Diagnostic("password", "dCache needs 'user' and 'password', or 'token'.")

    def show_position(self, values: Mapping[str, Any]) -> str:
        doing = "listing" if values.get("scans", True) else "following the events of"
        return f"{doing} {values['place'].partition(' ')[2]}"

    def build_poll(self, settings: DCacheSettings, group: PositionedGroup) -> None:
        from dcnios.sidecar.connectors.dcache import dcache_events

        client = short_hash(f"{group.target.deployment}\n{group.surroundings.element}")
        own, generated, secrets = job(settings, f"dcnios-{client}")
        group.add_positioned_poll("Read events", dcache_events, own, secrets, generated=generated)


def job(settings: DCacheSettings, client_id: str) -> tuple[dict[str, Any], dict[str, str], dict[str, Secret]]:
    """Return the sidecar's settings, generated modules and secrets."""
    if settings.token:
        authorization = Secret(f"Bearer {settings.token.value}")
    else:
        assert settings.user and settings.password
        authorization = basic_login(settings.user, settings.password)
    authorities = settings.ca_file and settings.ca_file.pem
    return (
        {
            "endpoint": settings.endpoint,
            "folder": settings.folder,
            "recursive": settings.recursive,
            "client_id": client_id,
            "state": f"{STATE_FOLDER}/{client_id}",
            **LIMITS,
        },
        {"dcache_authorities": f"PEM = {authorities!r}"},
        {"authorization": authorization},
    )


KIND = DCache()
