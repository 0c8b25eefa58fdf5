"""Files on an FTP server, with or without TLS."""

import ftplib
import posixpath
import re
import socket
import ssl
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import lru_cache
from urllib.parse import SplitResult, unquote

from ..context import Context
from ..network import CONNECT_SECONDS, SILENCE_SECONDS, hang_up_on_stop, tls_context, trusted
from .inputs import FileInputs
from .site import CHUNK_BYTES, STOP_GRACE_SECONDS, Details, Kind, WritableSite

# LIST is used because vsftpd has no MLSD, and other servers' MLSD shows a link as the thing it points to.
_UNIX_LINE = re.compile(
    r"(?P<kind>[-a-z])\S{9,}\s+\d+\s+\S+.*?\s\d+"  # Mode, links, owner, perhaps a group, and size.
    r"\s+[^\d\s]+\s+\d\d?\s+(\d\d?:\d\d|\d{4}) (?P<name>.+)"
)
_WINDOWS_LINE = re.compile(r"[\d-]{8,10}\s+[\d:]+([AP]M)?\s+(?P<kind><\w+>|\d+)\s+(?P<name>.+)")
_KINDS: dict[str, Kind] = {"-": "file", "d": "folder", "l": "link", "<DIR>": "folder"}


class _Ftps(ftplib.FTP_TLS):
    def ntransfercmd(self, cmd: str, rest: int | str | None = None) -> tuple[socket.socket, int | None]:
        # Most servers insist that a data connection resumes the TLS session, which ftplib doesn't do.
        assert isinstance(self.sock, ssl.SSLSocket)
        connection, size = ftplib.FTP.ntransfercmd(self, cmd, rest)
        return self.context.wrap_socket(connection, server_hostname=self.host, session=self.sock.session), size


@contextmanager
def connect(url: SplitResult, inputs: FileInputs, context: Context) -> Iterator[WritableSite]:
    ftp = _Ftps(context=tls_context(trusted(inputs.ca_file, context))) if url.scheme == "ftps" else ftplib.FTP()
    with closing(ftp), ExitStack() as stack:
        ftp.connect(url.hostname or "", url.port or 21, CONNECT_SECONDS)
        assert ftp.sock
        ftp.timeout = SILENCE_SECONDS
        ftp.sock.settimeout(SILENCE_SECONDS)
        stack.enter_context(hang_up_on_stop(ftp.sock, context, STOP_GRACE_SECONDS))
        ftp.login(unquote(url.username or ""), unquote(url.password or ""))
        if isinstance(ftp, _Ftps):
            ftp.prot_p()
        ftp.voidcmd("TYPE I")
        yield FtpSite(ftp, context)


def parse_listing(listing: str) -> dict[str, Kind]:
    entries: dict[str, Kind] = {}
    for line in re.split(r"\r?\n", listing):
        if match := _UNIX_LINE.fullmatch(line) or _WINDOWS_LINE.fullmatch(line):
            kind = "file" if match["kind"].isdigit() else _KINDS.get(match["kind"], "other")
            entries[match["name"].partition(" -> ")[0] if kind == "link" else match["name"]] = kind
        elif line and not line.startswith("total "):
            raise OSError(f"the server's listing is in an unknown format: {line}")
    return entries


class FtpSite(WritableSite):
    def __init__(self, ftp: ftplib.FTP, context: Context) -> None:
        self._ftp = ftp
        self._context = context
        # FTP tells what one name is only by listing its whole folder, and a step may ask about thousands.
        self._listed = lru_cache(maxsize=64)(self.entries)

    def resolve(self, path: str) -> str:
        return self._ftp.pwd() if self._enter(path) else super().resolve(path)

    def kind(self, path: str) -> Kind | None:
        """As of the step's first look at the folder."""
        folder, name = posixpath.split(path)
        return self._listed(folder).get(name) if name else "folder"

    def holds(self, path: str) -> bool:
        self._listed.cache_clear()
        return super().holds(path)

    def is_folder(self, path: str) -> bool:
        # This works in a folder that allows uploads and no listing.
        return path == "/" or self._enter(path)

    def entries(self, folder: str) -> dict[str, Kind]:
        # Servers expand wildcards in the argument of LIST, so it gets none.
        return parse_listing(b"".join(self._receive("LIST -a")).decode()) if self._enter(folder) else {}

    def details(self, path: str) -> Details:
        size = modified = None
        with suppress(ftplib.error_perm):  # Both commands are optional.
            size = self._ftp.size(path)
        with suppress(ftplib.error_perm):
            stamp = self._ftp.voidcmd(f"MDTM {path}")[4:18]
            modified = datetime.strptime(stamp, "%Y%m%d%H%M%S").replace(tzinfo=UTC).timestamp()
        return Details(size, modified)

    def read(self, path: str) -> Generator[bytes, None, None]:
        return self._receive(f"RETR {path}")

    def write(self, path: str, chunks: Iterable[bytes], permissions: int | None) -> None:
        with self._data_connection(f"STOR {path}") as connection:
            for chunk in chunks:
                connection.sendall(chunk)

    def rename(self, path: str, target: str) -> None:
        self._ftp.rename(path, target)

    def remove(self, path: str) -> None:
        self._ftp.delete(path)

    def make_folder(self, path: str) -> None:
        self._ftp.mkd(path)

    def _enter(self, folder: str) -> bool:
        with suppress(ftplib.error_perm):
            return bool(self._ftp.cwd(folder))
        return False

    def _receive(self, command: str) -> Generator[bytes, None, None]:
        with self._data_connection(command) as connection:
            while chunk := connection.recv(CHUNK_BYTES):
                yield chunk

    @contextmanager
    def _data_connection(self, command: str) -> Iterator[socket.socket]:
        connection = self._ftp.transfercmd(command)
        try:
            with connection, hang_up_on_stop(connection, self._context):
                yield connection
                self._context.checkpoint()
                if isinstance(connection, ssl.SSLSocket):
                    connection.unwrap()
        except BaseException:
            # Left unread, the server's verdict on the transfer would be taken for its answer to the next command.
            with suppress(*ftplib.all_errors):
                self._ftp.voidresp()
            raise
        self._ftp.voidresp()
