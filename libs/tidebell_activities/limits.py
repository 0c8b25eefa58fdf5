"""How much of an activity's output is kept, and how a cut is marked."""

import re

MAX_TEXT_BYTES = 64 * 1024
MAX_OUTPUT_BYTES = 2 * 1024 * 1024

CUT_MARK = re.compile(r"(\n\[cut: [\w ]+\]\n)")


def cut_mark(what: str) -> str:
    return f"\n[cut: {what}]\n"


class Excerpt:
    """The beginning and the end of a stream of any length, as text of at most `limit` bytes."""

    def __init__(self, limit: int = MAX_TEXT_BYTES) -> None:
        self._limit = limit
        self._head = b""
        self._tail = b""
        self._length = 0

    def add(self, chunk: bytes) -> None:
        self._length += len(chunk)
        self._head += chunk[: self._limit - len(self._head)]
        self._tail = (self._tail + chunk)[-self._limit :]

    def __str__(self) -> str:
        if self._length <= self._limit:
            return self._head.decode(errors="replace")
        kept = (self._limit - len(cut_mark(f"{self._length} bytes"))) // 2
        # Dropping a character that the cut split lets `Secrets.redact` recognise the part of a secret beside it.
        head = self._head[:kept].decode(errors="replace").rstrip("\ufffd")
        tail = self._tail[-kept:].decode(errors="replace").lstrip("\ufffd")
        return head + cut_mark(f"{self._length - 2 * kept} bytes") + tail


def shorten(text: str, limit: int = MAX_TEXT_BYTES) -> str:
    excerpt = Excerpt(limit)
    excerpt.add(text.encode(errors="replace"))
    return str(excerpt)
