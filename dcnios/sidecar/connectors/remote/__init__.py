"""This package reaches files on SFTP and FTP servers."""
