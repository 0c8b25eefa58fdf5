"""Finds the files that paths name, without following links below the folder that the author wrote."""

import posixpath
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from typing import Literal

from ..context import Context
from ..definition import StepFailed
from .location import Location, Segment, locate
from .site import Kind, Site
from .sites import Sites, attempting

Purpose = Literal["read", "delete", "clean"]

_EVERYTHING = Segment("*", ".*", chosen=False)
_ANY_DEPTH = Segment("**", ".*.*", chosen=False)


@dataclass(frozen=True)
class File:
    site: Site
    path: str
    name: str
    """Its name in a destination folder. It has folders in it where `**` matched some."""

    def __str__(self) -> str:
        return self.site.address + self.path

    def read(self, context: Context) -> Generator[bytes, None, None]:
        with attempting(f"read {self}"), closing(self.site.read(self.path)) as chunks:
            for chunk in chunks:
                context.checkpoint()
                yield chunk


def find(
    paths: Sequence[str], sites: Sites, min_files: int, purpose: Purpose = "read", recursive: bool = False
) -> list[File]:
    """Every file that the paths match, once each. Nothing is touched until all of them have been searched."""
    locations = [locate(path) for path in paths]
    found: dict[str, File] = {}
    for location in locations:
        with attempting(f"search {location}"):
            found |= {str(file): file for file in _Search(sites, location, purpose).files(recursive)}
    if len(found) < min_files:
        where = ", ".join(map(str, locations))
        counted = f"Only {len(found)} of at least {min_files} files match" if found else "No file matches"
        raise StepFailed(f"{counted} {where}.")
    return list(found.values())


class _Search:
    def __init__(self, sites: Sites, location: Location, purpose: Purpose) -> None:
        self._location, self._purpose = location, purpose
        self._context, self._site = sites.context, sites.of(location)
        self._entries: Callable[[str], dict[str, Kind]] = cache(self._site.entries)

    def files(self, recursive: bool) -> Iterator[File]:
        location, site = self._location, self._site
        segments = list(location.segments)
        if not segments:
            raise StepFailed(f"The path {location} is refused, because it names no file or folder of its own.")
        if self._purpose == "clean" and not segments[-1].pattern:
            segments.append(_EVERYTHING)
        if recursive and not any(segment.any_depth for segment in segments):
            segments.insert(-1, _ANY_DEPTH)
        if segments[-1].any_depth:
            segments.append(_EVERYTHING)

        written = next(
            (index for index, each in enumerate(segments[:-1]) if each.pattern or each.chosen), len(segments) - 1
        )
        folder, rest = site.resolve(location.up_to(written)), segments[written:]
        if any(segment.name == ".." for segment in rest):
            raise StepFailed(f"The path {location} cannot have `..` at its end, or after a wildcard or a value.")
        # The top of a server is often an account's own folder, so it may be read.
        if rest[0].pattern and (folder == "/" or not written) and (self._purpose != "read" or not location.server):
            raise StepFailed(f"The path {location} is refused, because its wildcard is at the root or in no folder.")
        if self._is_file_to_read(folder, rest):
            yield self._file(posixpath.join(folder, rest[0].name), [rest[0].name])
        else:
            yield from self._walk(folder, rest, None)

    def _is_file_to_read(self, folder: str, rest: Sequence[Segment]) -> bool:
        """A link that the author names outright, such as `latest.csv`, is read as its file."""
        if self._purpose != "read" or len(rest) > 1 or rest[0].pattern or rest[0].chosen:
            return False
        return self._site.kind(posixpath.join(folder, rest[0].name)) == "link"

    def _walk(self, folder: str, segments: Sequence[Segment], kept: list[str] | None) -> Iterator[File]:
        """`kept` holds the folders from `**` down, and is None above it."""
        self._context.checkpoint()
        segment, *rest = segments
        if segment.any_depth:
            kept = kept or []
            yield from self._walk(folder, rest, kept)
        for name, kind in self._matches(folder, segment):
            path = posixpath.join(folder, name)
            if rest:
                if kind == "folder":
                    below = None if kept is None else [*kept, name]
                    yield from self._walk(path, segments if segment.any_depth else rest, below)
            elif kind == "file" or (kind == "link" and self._purpose == "delete"):
                yield self._file(path, [*(kept or []), name])
            elif kind == "folder" and not segment.pattern:
                raise StepFailed(f"{self._location} is a folder. For the files in it, end the path with /* or /**.")

    def _matches(self, folder: str, segment: Segment) -> list[tuple[str, Kind | None]]:
        if segment.pattern is None:
            return [(segment.name, self._site.kind(posixpath.join(folder, segment.name)))]
        # A server's listing is not trusted to hold plain names.
        entries = sorted(self._entries(folder).items())
        return [(name, kind) for name, kind in entries if _is_plain(name) and segment.matches(name)]

    def _file(self, path: str, names: Sequence[str]) -> File:
        names = [self._site.readable(name) for name in names]
        if not all(map(_is_plain, names)):
            raise StepFailed(f"{self._site.address}{path} has no usable file name.")
        return File(self._site, path, "/".join(names))


def _is_plain(name: str) -> bool:
    return name not in ("", ".", "..") and "/" not in name
