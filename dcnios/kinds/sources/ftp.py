"""The FTP source, which takes files from a folder on a server."""

from dcnios.kinds.shared.remote_files import FtpLogin, RemoteFolderSettings, RemoteSource


class FtpSourceSettings(FtpLogin, RemoteFolderSettings):
    pass


class FtpSource(RemoteSource[FtpSourceSettings]):
    """Takes the files that arrive in a folder of an FTP server, as the SFTP source does.

    It uses passive mode, and explicit TLS with a verified certificate. NiFi's Python needs no further
    package. See [files on a server](guides/remote-files.md).
    """

    name = "FTP"
    example = """name: statements
host: ftp.example.org
user: bank
password: ${env:FTP_PASSWORD}
input: /outgoing"""


KIND = FtpSource()
