"""Files on this machine."""

import errno
import os
from collections.abc import Generator, Iterable
from contextlib import suppress
from pathlib import Path

from .site import CHUNK_BYTES, Details, Kind, WritableSite, kind_of


class LocalSite(WritableSite):
    def resolve(self, path: str) -> str:
        return os.path.realpath(path)

    def kind(self, path: str) -> Kind | None:
        try:
            return kind_of(os.lstat(path).st_mode)
        except (FileNotFoundError, NotADirectoryError):
            return None

    def entries(self, folder: str) -> dict[str, Kind]:
        with suppress(FileNotFoundError):
            return {path.name: kind for path in Path(folder).iterdir() if (kind := self.kind(str(path)))}
        return {}

    def details(self, path: str) -> Details:
        status = Path(path).stat()
        return Details(status.st_size, status.st_mtime, status.st_mode & 0o777)

    def read(self, path: str) -> Generator[bytes, None, None]:
        with Path(path).open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk

    def write(self, path: str, chunks: Iterable[bytes], permissions: int | None) -> None:
        mode = 0o666 if permissions is None else permissions
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())

    def rename(self, path: str, target: str) -> None:
        Path(path).replace(target)
        # A move deletes its source next, so the new name must already be on the disk.
        folder = os.open(Path(target).parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        except OSError as error:
            if error.errno != errno.EINVAL:  # Some network file systems have no such thing.
                raise
        finally:
            os.close(folder)

    def remove(self, path: str) -> None:
        # The search gave a path without links. One there now was put in since, to lead somewhere else.
        if Path(path).parent.resolve() != Path(path).parent:
            raise OSError("a folder on the way has become a link")
        Path(path).unlink()

    def make_folder(self, path: str) -> None:
        Path(path).mkdir()
