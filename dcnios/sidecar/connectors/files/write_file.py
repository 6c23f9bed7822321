"""Writes a message to a file, for the File and SFTP destinations."""

from __future__ import annotations

import os
import zlib

from dcnios.sidecar.connectors.files import safe_writes
from dcnios.sidecar.connectors.files.store import DISK, Store
from dcnios.sidecar.host.messages import Message, Outputs, Park, Settings
from dcnios.sidecar.transforms.macros import look_up


def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
    label = f"{message.attributes['uuid']}-{zlib.crc32(settings['element'].encode()):x}"
    deliver(DISK, label, message, outputs, settings)


def deliver(store: Store, label: str, message: Message, outputs: Outputs, settings: Settings) -> None:
    target = os.path.join(settings["output"], _file_name(message, settings))
    # This comes first, or each try with too little room in the spool would deliver another copy.
    if settings["pass_on"]:
        outputs.pass_on(message)
    with safe_writes.hidden_file(store, os.path.dirname(target), label, message.copy_to) as draft:
        if settings["on_collision"] == "keep_both":
            safe_writes.move_keeping_both(store, draft, target)
        elif settings["on_collision"] == "overwrite":
            store.replace(draft, target)
        else:
            try:
                store.move_new(draft, target)
            except FileExistsError:
                raise Park(f"{target} exists already, and on_collision is 'fail'.") from None


def _file_name(message: Message, settings: Settings) -> str:
    name = ""
    for part in settings["filename"]:
        text = part if isinstance(part, str) else look_up(part, message)
        names_folders = isinstance(part, str) or _may_name_folders(part["source"], part["key"])
        if "/" in text and not names_folders:
            raise Park(f"${{{part['source']}:{part['key']}}} is {text!r}, and a file name cannot hold '/'.")
        name += text
    steps = name.split("/")
    if not steps[0] or ".." in steps or steps[-1] in ("", ".") or "\0" in name:
        raise Park(f"{name!r} is not the name of a file inside the output folder.")
    return name


def _may_name_folders(source: str, key: str) -> bool:
    return source == "date" or (source, key) == ("attr", "path")
