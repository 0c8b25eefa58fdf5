"""Files on an SFTP server, whose host key must be known."""

import socket
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import SplitResult, unquote

from ..context import Context
from ..definition import StepFailed
from ..network import CONNECT_SECONDS, SILENCE_SECONDS, hang_up_on_stop
from .inputs import FileInputs
from .site import CHUNK_BYTES, STOP_GRACE_SECONDS, Details, Kind, WritableSite, kind_of

try:
    import paramiko
except ImportError:
    raise StepFailed("SFTP needs Tidebell's `sftp` extra. Install it with: pip install '.[sftp]'") from None

_KNOWN_HOSTS = ("/etc/ssh/ssh_known_hosts", "~/.ssh/known_hosts")
_WINDOW_BYTES = 1024 * 1024  # paramiko holds several copies of a window while it reads one.


@contextmanager
def connect(url: SplitResult, inputs: FileInputs, context: Context) -> Iterator[WritableSite]:
    host, port = url.hostname or "", url.port or 22
    with ExitStack() as stack:
        client = stack.enter_context(paramiko.SSHClient())
        client.set_missing_host_key_policy(paramiko.RejectPolicy())
        defaults = [path for name in _KNOWN_HOSTS if (path := Path(name).expanduser()).exists()]
        for path in [Path(inputs.known_hosts).expanduser()] if inputs.known_hosts else defaults:
            client.load_system_host_keys(str(path))
        connection = stack.enter_context(socket.create_connection((host, port), CONNECT_SECONDS))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        stack.enter_context(hang_up_on_stop(connection, context, STOP_GRACE_SECONDS))
        client.connect(
            host,
            port,
            username=url.username and unquote(url.username),
            password=url.password and unquote(url.password),
            key_filename=inputs.key_file and str(Path(inputs.key_file).expanduser()),
            look_for_keys=not (url.password or inputs.key_file),
            allow_agent=False,
            sock=connection,
        )
        sftp = client.open_sftp()
        if channel := sftp.get_channel():
            channel.settimeout(SILENCE_SECONDS)
        yield SftpSite(sftp)


class SftpSite(WritableSite):
    def __init__(self, sftp: paramiko.SFTPClient) -> None:
        self._sftp = sftp

    def resolve(self, path: str) -> str:
        with suppress(FileNotFoundError):
            return self._sftp.normalize(path)
        return super().resolve(path)

    def kind(self, path: str) -> Kind | None:
        with suppress(FileNotFoundError):
            return kind_of(self._sftp.lstat(path).st_mode or 0)
        return None

    def entries(self, folder: str) -> dict[str, Kind]:
        with suppress(FileNotFoundError):
            return {entry.filename: kind_of(entry.st_mode or 0) for entry in self._sftp.listdir_attr(folder)}
        return {}

    def details(self, path: str) -> Details:
        status = self._sftp.stat(path)
        return Details(status.st_size, status.st_mtime, status.st_mode and status.st_mode & 0o777)

    def read(self, path: str) -> Generator[bytes, None, None]:
        with self._sftp.open(path, "rb") as file:
            # `prefetch` would hold the whole file in memory when the destination is the slower side.
            size = file.stat().st_size or 0
            for start in range(0, size, _WINDOW_BYTES):
                yield from file.readv([(start, min(_WINDOW_BYTES, size - start))])
            while chunk := file.read(CHUNK_BYTES):
                yield chunk

    def write(self, path: str, chunks: Iterable[bytes], permissions: int | None) -> None:
        with self._sftp.open(path, "wb") as file:
            if permissions is not None:
                with suppress(OSError):  # Not every server has permissions.
                    file.chmod(permissions & ~0o022)
            file.set_pipelined()
            size = 0
            for chunk in chunks:
                file.write(chunk)
                size += len(chunk)
        # paramiko drops the errors of pipelined writes that are answered while it closes the file.
        if self.details(path).size != size:
            raise OSError("the server did not store all of the file")

    def rename(self, path: str, target: str) -> None:
        # Only OpenSSH's extension replaces a file, and not every server has it.
        (self._sftp.posix_rename if self.kind(target) else self._sftp.rename)(path, target)

    def remove(self, path: str) -> None:
        self._sftp.remove(path)

    def make_folder(self, path: str) -> None:
        self._sftp.mkdir(path)
