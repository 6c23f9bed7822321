from collections.abc import Iterable
from typing import ClassVar

from dcnios.flow.group import StepGroup
from dcnios.flow.text import Text
from dcnios.kinds.destinations.file import FileDestination, is_taken_again, writing_settings
from dcnios.kinds.shared.remote_files import PARAMIKO, SFTP, is_same_login, on_a_server
from dcnios.kinds.shared.target_names import NamesTargets
from dcnios.workflow.model import Diagnostic, Requirement, Role, Settings, Step


class SftpDestination(NamesTargets):
    """Uploads each message as a file, as the File destination writes one.

    The file has a hidden name until it is complete. An outage, a full disk or a folder that cannot be
    written is retried; a refused login or another host key is a failure. NiFi's Python needs paramiko. See
    [files on a server](remote-files.md).
    """

    role = Role.DESTINATION
    name = "SFTP"
    fields = (*SFTP.fields, *on_a_server(FileDestination.fields))
    components: ClassVar = {"Upload file": "Upload file", "PutSFTP": "Upload file"}
    example = """name: partner
host: sftp.example.org
user: bank
password: ${env:SFTP_PASSWORD}
host_key: SHA256:uNiVztksCsDhcc0u9e8BujQXVUpKZIDTMczCvj3tD2s
output: incoming"""

    def describe(self, settings: Settings) -> str:
        path = f"{settings['output']}/{settings['filename']}"
        return f"Uploads each message to {SFTP.place(settings, path)}."

    def check(self, settings: Settings) -> Iterable[Diagnostic]:
        return SFTP.check(settings)

    def packages(self, settings: Settings) -> Iterable[Requirement]:
        return [PARAMIKO]

    def feeds(self, settings: Settings, source: Step) -> bool:
        is_same = source.kind.name == self.name and is_same_login(settings, source.settings)
        return is_same and is_taken_again(settings, source)

    def target_name(self, settings: Settings) -> Text | None:
        name: Text | None = settings["filename"]
        return name

    def build(self, settings: Settings, group: StepGroup) -> None:
        SFTP.add_job(group, "Upload file", "upload_file", settings, writing_settings(settings, group))


KIND = SftpDestination()
