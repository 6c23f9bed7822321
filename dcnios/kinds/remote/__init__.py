"""What the SFTP and FTP kinds share."""
