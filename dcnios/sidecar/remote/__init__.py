"""SFTP and FTP servers as stores."""
