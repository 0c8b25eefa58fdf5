from tests.support.servers import (  # noqa: F401
    alertmanager,
    certificates,
    ftp_server,
    ftps_server,
    http_server,
    https_server,
    sftp_server,
    smtp_server,
    sshd,
)
