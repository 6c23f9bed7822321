"""Stores a message as a new object, and never in place of one that exists."""

from __future__ import annotations

import re
from base64 import b64encode
from contextlib import suppress
from datetime import datetime, timezone
from hashlib import md5
from typing import Any
from uuid import uuid4

from dcnios.sidecar.connectors.s3.bucket import Bucket, Untrusted, preload
from dcnios.sidecar.host.messages import Message, Outputs, Park, Retry, Settings

KEY = "dcnios.objectKey"

_PART_BYTES = 16 << 20
_MOST_PARTS = 10_000
_EXTENSION = re.compile(r"(?:(?<=[^/])[.][^./]{1,20})?\Z")
_RIGHTS = "Unless on_collision is overwrite, the login needs s3:GetObject and s3:ListBucket."

preload()


def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
    key, upload = message.attributes[KEY], _Upload(settings["bucket"], message, outputs)
    # This comes first, or each try with too little room in the spool would store another copy.
    if settings["pass_on"]:
        outputs.pass_on(message)
    try:
        # The look-up is for stores that ignore the write's condition.
        if not upload.finds(key) and upload.creates(key):
            return
        if settings["on_collision"] == "fail":
            raise Park(f"{key} exists already, and on_collision is 'fail'.")
        if not upload.creates(other := _with_suffix(key)):
            raise Retry(f"S3 says that {other} exists already.")
    except Untrusted as error:  # A connection that breaks during TLS is reported in the same way.
        outage = Retry(str(error))
        outage.is_outage = True
        raise outage from None


def _with_suffix(key: str) -> str:
    time = f"{datetime.now(timezone.utc):%Y%m%dT%H%M%S%f}"[:-3]
    return _EXTENSION.sub(rf"_{time}Z-{uuid4().hex[:8]}\g<0>", key, count=1)


class _Upload:
    def __init__(self, bucket: Bucket, message: Message, outputs: Outputs) -> None:
        self._bucket, self._message, self._alive = bucket, message, outputs.alive
        self._part_bytes = max(_PART_BYTES, message.size // _MOST_PARTS + 1)
        self._type = message.attributes.get("mime.type", "").strip() or "application/octet-stream"
        if not (self._type.isascii() and self._type.isprintable()):
            raise Park(f"The mime.type {self._type!r} cannot be an object's content type.")

    def finds(self, key: str) -> bool:
        try:
            self._call("head_object", Key=key)
        except Park as error:
            if error.result == 404:
                return False
            if error.result == 400:  # This answer has no error code, so an expired token is a bare 400.
                raise Retry(str(error)) from None
            if error.result == 403:
                raise Park(f"{error}. {_RIGHTS}") from None
            raise
        return True

    def creates(self, key: str) -> bool:
        """Write the object, or return False if the key is taken."""
        self._message.rewind()
        try:
            if self._message.size > self._part_bytes:
                self._write_parts(key)
            else:
                self._call_if_free("put_object", Key=key, ContentType=self._type, **self._next_part())
        except Park as error:
            if error.result == 412:
                return False
            raise
        return True

    def _write_parts(self, key: str) -> None:
        begun = self._call("create_multipart_upload", Key=key, ContentType=self._type)
        upload = {"Key": key, "UploadId": begun["UploadId"]}
        try:
            parts = []
            for number, _ in enumerate(range(0, self._message.size, self._part_bytes), 1):
                stored = self._call("upload_part", PartNumber=number, **upload, **self._next_part())
                parts.append({"PartNumber": number, "ETag": stored["ETag"]})
            self._call_if_free("complete_multipart_upload", MultipartUpload={"Parts": parts}, **upload)
        except BaseException:
            with suppress(Park, Retry):
                self._call("abort_multipart_upload", **upload)
            raise

    def _next_part(self) -> dict[str, Any]:
        body = self._message.read(self._part_bytes)
        return {"Body": body, "ContentMD5": b64encode(md5(body, usedforsecurity=False).digest()).decode()}

    def _call_if_free(self, operation: str, **arguments: Any) -> None:
        try:
            self._call(operation, IfNoneMatch="*", **arguments)
        except Park as error:
            if error.result != 501:
                raise
            self._call(operation, **arguments)  # This store has no conditional writes.

    def _call(self, operation: str, **arguments: Any) -> Any:
        return self._bucket.call(operation, self._alive, **arguments)
