"""What the file activities need from a place that holds files."""

import posixpath
import stat
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable
from typing import Literal, NamedTuple

CHUNK_BYTES = 256 * 1024
# A stopped transfer gets this long to remove its partial copy, before its connection is broken off.
STOP_GRACE_SECONDS = 2.0

Kind = Literal["file", "folder", "link", "other"]


class Details(NamedTuple):
    size: int | None
    modified: float | None
    permissions: int | None = None


def kind_of(mode: int) -> Kind:
    kinds: dict[int, Kind] = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}
    return kinds.get(stat.S_IFMT(mode), "other")


class Site(ABC):
    """This machine, or a connection to a server. Paths are absolute, and every failure is an exception."""

    address = ""
    """What stands before a path in messages."""

    def resolve(self, path: str) -> str:
        """The absolute path, with links followed where the site can tell."""
        return "/" + posixpath.normpath(path).lstrip("/")

    def readable(self, name: str) -> str:
        """A name from one of this site's paths, as it would be called elsewhere."""
        return name

    def holds(self, path: str) -> bool:
        """Whether something is certainly there."""
        return self.kind(path) is not None

    @abstractmethod
    def kind(self, path: str) -> Kind | None:
        """None if nothing is there. A link is not followed."""

    @abstractmethod
    def entries(self, folder: str) -> dict[str, Kind]:
        """What a folder holds, by name: nothing, if it is missing. Links are not followed."""

    @abstractmethod
    def details(self, path: str) -> Details: ...

    @abstractmethod
    def read(self, path: str) -> Generator[bytes, None, None]: ...

    @abstractmethod
    def remove(self, path: str) -> None: ...


class WritableSite(Site):
    """A site that can rename, and so can make a copy appear whole."""

    def is_folder(self, path: str) -> bool:
        return path == "/" or self.kind(self.resolve(path)) == "folder"

    def make_folders(self, path: str) -> None:
        if not self.is_folder(path):
            self.make_folders(posixpath.dirname(path))
            try:
                self.make_folder(path)
            except Exception:
                # Another step may have made it in the meantime.
                if not self.is_folder(path):
                    raise

    @abstractmethod
    def write(self, path: str, chunks: Iterable[bytes], permissions: int | None) -> None: ...

    @abstractmethod
    def rename(self, path: str, target: str) -> None:
        """Replaces any file at `target`, in one step."""

    @abstractmethod
    def make_folder(self, path: str) -> None: ...
