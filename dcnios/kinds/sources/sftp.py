"""The SFTP source, which takes files from a folder on a server."""

from collections.abc import Iterable

from dcnios.kinds.shared.remote_files import PARAMIKO, RemoteFolderSettings, RemoteSource, SftpLogin
from dcnios.workflow.model import Requirement


class SftpSourceSettings(SftpLogin, RemoteFolderSettings):
    pass


class SftpSource(RemoteSource[SftpSourceSettings]):
    """Takes the files that arrive in a folder of an SFTP server, as the File source does.

    `done` and `error` are on the server too. It looks every 30 seconds, unless `Poll` has a schedule.
    NiFi's Python needs paramiko. See [files on a server](guides/remote-files.md).
    """

    name = "SFTP"
    example = """name: statements
host: sftp.example.org
user: bank
password: ${env:SFTP_PASSWORD}
host_key: SHA256:uNiVztksCsDhcc0u9e8BujQXVUpKZIDTMczCvj3tD2s
input: outgoing"""

    def packages(self, settings: SftpSourceSettings) -> Iterable[Requirement]:
        return [PARAMIKO]


KIND = SftpSource()
