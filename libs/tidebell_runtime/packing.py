"""Many messages of one topic as one compressed value, since a row for each would be most of a turn's writing."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate
from operator import itemgetter

import orjson
import zstandard

PACK_BYTES = 1 << 20
PACK_ENTRIES = 2000

Entry = tuple[str, bytes]
"""A key and a value."""


def packs(entries: Sequence[Entry]) -> Iterator[tuple[int, int, bytes]]:
    """Each after its count of entries and their size. One is unpacked whole, so they are kept small."""
    ends, first = list(accumulate(map(len, map(itemgetter(1), entries)), initial=0)), 0
    while first < len(entries):
        last = min(bisect_left(ends, ends[first] + PACK_BYTES), first + PACK_ENTRIES, len(entries))
        yield last - first, ends[last] - ends[first], pack(entries[first:last])
        first = last


def pack(entries: Sequence[Entry]) -> bytes:
    """One zstd frame: a line of JSON with the keys and the values' lengths, and then the values."""
    keys, values = zip(*entries, strict=True)
    text = b"".join([orjson.dumps([keys, list(map(len, values))]), b"\n", *values])
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(text)


def unpack(packed: bytes) -> list[Entry]:
    line, _, values = zstandard.decompress(packed).partition(b"\n")
    keys, lengths = orjson.loads(line)
    return [(key, values[end - n : end]) for key, n, end in zip(keys, lengths, accumulate(lengths), strict=True)]
