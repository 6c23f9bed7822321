"""Parts of the File, SFTP and FTP sources."""
