"""A throwaway PostgreSQL cluster that syncs its commits as a real one does."""

import os
import pwd
import secrets
import shutil
import signal
import tempfile
from pathlib import Path
from typing import Any

from infra.server import Missing, Server, free_port, run


def _programs() -> Path:
    """Debian keeps the server's programs off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    initdb = debian[-1] if debian else shutil.which("initdb")
    if not initdb:
        raise Missing("PostgreSQL is not installed: apt-get install postgresql")
    return Path(initdb).resolve().parent


class Postgres(Server):
    ready_line = "ready to accept connections"
    stop_signal = signal.SIGINT
    # Ends every backend with no checkpoint. SIGKILL would leave them running, and their shared memory behind.
    kill_signal = signal.SIGQUIT

    def __init__(self) -> None:
        programs, port, password = _programs(), free_port(), secrets.token_hex(12)
        self.url = f"postgresql://tidebell:{password}@127.0.0.1:{port}/postgres"
        self.folder = Path(tempfile.mkdtemp(prefix="tidebell-postgres-"))
        (self.folder / "password").write_text(password)

        options: dict[str, Any] = {"cwd": self.folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            owner = pwd.getpwnam("postgres")
            os.chown(self.folder, owner.pw_uid, owner.pw_gid)
            os.chown(self.folder / "password", owner.pw_uid, owner.pw_gid)
            options |= {"user": owner.pw_uid, "group": owner.pw_gid, "extra_groups": []}

        login = ["--username=tidebell", "--pwfile=password", "--auth=scram-sha-256"]
        run(
            [str(programs / "initdb"), "--pgdata=data", "--encoding=UTF8", "--no-locale", "--no-sync", *login],
            **options,
        )
        settings = ["--listen_addresses=127.0.0.1", f"--port={port}", "--unix_socket_directories=", "--fsync=on"]
        super().__init__(self.folder, [str(programs / "postgres"), "-D", "data", *settings], **options)

    def close(self) -> None:
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)
