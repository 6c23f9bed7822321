"""The SFTP destination, which uploads each message as a file."""

from collections.abc import Iterable
from typing import ClassVar

from dcnios.flow.group import StepGroup
from dcnios.flow.text import Text
from dcnios.kinds.destinations.file import OutputSettings, is_taken_again, writing_settings
from dcnios.kinds.shared.remote_files import PARAMIKO, RemoteFolderSettings, SftpLogin, server_path
from dcnios.kinds.shared.target_names import NamesTargets
from dcnios.workflow.model import Diagnostic, Requirement, Step


class _RemoteOutput(OutputSettings):
    output = server_path(OutputSettings.output.field.doc).required()


class UploadSettings(SftpLogin, _RemoteOutput):
    pass


class SftpDestination(NamesTargets[UploadSettings]):
    """Uploads each message as a file, as the File destination writes one.

    The file has a hidden name until it is complete. An outage, a full disk or a folder that cannot be
    written is retried; a refused login or another host key is a failure. NiFi's Python needs paramiko. See
    [files on a server](guides/remote-files.md).
    """

    name = "SFTP"
    components: ClassVar = {"Upload file": "Upload file", "PutSFTP": "Upload file"}
    example = """name: partner
host: sftp.example.org
user: bank
password: ${env:SFTP_PASSWORD}
host_key: SHA256:uNiVztksCsDhcc0u9e8BujQXVUpKZIDTMczCvj3tD2s
output: incoming"""

    def describe(self, settings: UploadSettings) -> str:
        path = f"{settings.output}/{settings.filename}"
        return f"Uploads each message to {settings.place(path)}."

    def check(self, settings: UploadSettings) -> Iterable[Diagnostic]:
        return settings.check_login()

    def packages(self, settings: UploadSettings) -> Iterable[Requirement]:
        return [PARAMIKO]

    def feeds(self, settings: UploadSettings, source: Step) -> bool:
        theirs = source.settings
        is_same = isinstance(theirs, RemoteFolderSettings) and settings.is_same_login(theirs)
        return is_same and is_taken_again(settings, theirs)

    def target_name(self, settings: UploadSettings) -> Text | None:
        return settings.filename

    def build(self, settings: UploadSettings, group: StepGroup) -> None:
        from dcnios.sidecar.connectors.remote import upload_file

        settings.add_job(group, "Upload file", upload_file, writing_settings(settings, group))


KIND = SftpDestination()
