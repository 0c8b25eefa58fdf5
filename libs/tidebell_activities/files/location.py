"""Reads a path as its author meant it: a value in it is a name, and never a wildcard, a protocol or a way up."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import re2

from ..definition import StepFailed
from ..secrets import HIDDEN
from ..text import Part, Revealed, parts_of
from ..urls import public, splice_url

_SCHEME = re.compile(r"[A-Za-z][\w+.-]*://")
_WILDCARDS = {"*": ".*", "?": "."}


class Segment(NamedTuple):
    name: str
    pattern: str | None
    """A regular expression, if the author wrote a wildcard."""
    chosen: bool
    """Whether a value had a say in it. The value that begins a path stands for the author's folder."""

    @property
    def any_depth(self) -> bool:
        return self.pattern == ".*.*" and self.name == "**"

    def matches(self, name: str) -> bool:
        # As in a shell. It also keeps wildcards away from copies that are still being written.
        if name.startswith(".") and not self.name.startswith("."):
            return False
        return re2.fullmatch(f"(?s){self.pattern}", name.encode(errors="replace").decode()) is not None


class Location(NamedTuple):
    server: str
    """Such as `sftp://user:password@host:22`, or empty for this machine."""
    absolute: bool
    segments: tuple[Segment, ...]
    names_folder: bool
    query: str = ""

    @property
    def path(self) -> str:
        return self.up_to(len(self.segments))

    def up_to(self, count: int) -> str:
        return ("/" if self.absolute else "") + "/".join(segment.name for segment in self.segments[:count]) or "."

    def __str__(self) -> str:
        return public(self.server) + self.path


def locate(text: str) -> Location:
    parts = [part for part in parts_of(text) if part != ("literal", "")]
    shown = re.sub(r"(?<=://)[^/]*@", "", "".join(HIDDEN if kind == "secret" else piece for kind, piece in parts))
    if not text.strip():
        raise StepFailed("The path is empty.")
    if "\0" in text:
        raise StepFailed(f"The path {shown!r} holds a character that it cannot have.")
    server = query = ""
    if _SCHEME.match(text):
        if parts[0].kind == "value" or not _SCHEME.match(parts[0].text):
            raise StepFailed(f"A value cannot choose the protocol of the path {shown}. Write the protocol out.")
        if text.lower().startswith(("http://", "https://")):
            url, _, query = splice_url(text).partition("#")[0].partition("?")
            parts = [Part("literal", url)]
        server, parts = _split_server(parts)
    segments = [_segment(pieces, shown) for pieces in _split_segments(parts, shown)]
    return Location(
        server,
        absolute=bool(server) or text.startswith("/"),
        segments=tuple(segment for segment in segments if segment.name not in ("", ".")),
        names_folder=segments[-1].name in ("", "."),
        query=query,
    )


def _split_server(parts: Sequence[Part]) -> tuple[str, list[Part]]:
    """Split at the first slash after `://` that the author wrote."""
    for index, (kind, text) in enumerate(parts):
        if kind == "literal" or index == 0:
            slash = text.find("/", text.index("://") + 3 if index == 0 else 0)
            if slash >= 0:
                server = Revealed([*parts[:index], Part(kind, text[:slash])])
                return splice_url(server), [Part(kind, text[slash:]), *parts[index + 1 :]]
    return splice_url(Revealed(parts)), []


class _Piece(NamedTuple):
    text: str
    literal: bool
    chosen: bool
    blank: bool
    """It comes from a value that names nothing, such as an empty one."""


def _split_segments(parts: Sequence[Part], shown: str) -> list[list[_Piece]]:
    segments: list[list[_Piece]] = [[]]
    for index, (kind, text) in enumerate(parts):
        literal = kind == "literal"
        blank = kind == "value" and not text.strip("/. ")
        if blank and "/" in text:
            raise StepFailed(f"A value in the path {shown} names no file or folder.")
        first, *others = [_Piece(name, literal, kind == "value" and index > 0, blank) for name in text.split("/")]
        segments[-1].append(first)
        segments += [[piece] for piece in others]
    return segments


def _segment(pieces: Sequence[_Piece], shown: str) -> Segment:
    name = "".join(piece.text for piece in pieces)
    wild = any(piece.literal and not _WILDCARDS.keys().isdisjoint(piece.text) for piece in pieces)
    if name == ".." and not all(piece.literal for piece in pieces):
        raise StepFailed(f"A value cannot climb out of its folder, as it would in the path {shown}.")
    # Without the value, `/data/${{ customer }}/*` would be everything in /data.
    if any(piece.blank for piece in pieces) and (wild or not name.strip(". ")):
        raise StepFailed(f"A value in the path {shown} is empty, so the path would mean something wider.")
    pattern = "".join(
        _WILDCARDS[character] if piece.literal and character in _WILDCARDS else re2.escape(character)
        for piece in pieces
        for character in piece.text
    )
    return Segment(name, pattern if wild else None, any(piece.chosen and piece.text for piece in pieces))
