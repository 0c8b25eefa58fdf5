"""Many messages of one topic as one compressed value, since a row for each would be most of a turn's writing."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

import orjson
import zstandard

PACK_BYTES = 1 << 20

Entry = tuple[str, bytes]
"""A key and a value."""


def packs(entries: Iterable[Entry]) -> Iterator[tuple[int, bytes]]:
    """Each with how many entries it holds. One is unpacked whole, so none is much larger than its largest entry."""
    gathered: list[Entry] = []
    room = PACK_BYTES
    for entry in entries:
        gathered.append(entry)
        if (room := room - len(entry[1]) - 100) <= 0:
            yield len(gathered), pack(gathered)
            gathered, room = [], PACK_BYTES
    if gathered:
        yield len(gathered), pack(gathered)


def pack(entries: Sequence[Entry]) -> bytes:
    """One zstd frame: a line of JSON with the keys and the values' lengths, and then the values."""
    keys, values = zip(*entries, strict=True)
    text = b"".join([orjson.dumps([keys, list(map(len, values))]), b"\n", *values])
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(text)


def unpack(packed: bytes) -> list[Entry]:
    line, _, values = zstandard.decompress(packed).partition(b"\n")
    keys, lengths = orjson.loads(line)
    return [(key, values[end - n : end]) for key, n, end in zip(keys, lengths, accumulate(lengths), strict=True)]
