"""Takes, files and writes files. The SFTP and FTP kinds use this code too, with a server as the store."""
