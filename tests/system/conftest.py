from tests.support.servers import alertmanager, http_server, sftp_server, smtp_server, sshd
from tests.support.work import fresh_work

__all__ = ["alertmanager", "fresh_work", "http_server", "sftp_server", "smtp_server", "sshd"]
