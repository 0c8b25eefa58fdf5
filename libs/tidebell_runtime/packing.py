"""Many messages of one topic as one compressed value, since a row for each would be most of a turn's writing."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

import orjson
import zstandard

PACK_BYTES = 1 << 20

Entry = tuple[str, bytes]
"""A key and a value."""


def packs(entries: Iterable[Entry]) -> Iterator[tuple[int, int, bytes]]:
    """Each after its count of entries and about their size. One is unpacked whole, so they are kept small."""
    gathered: list[Entry] = []
    size = 0
    for entry in entries:
        gathered.append(entry)
        if (size := size + len(entry[1]) + 100) >= PACK_BYTES:
            yield len(gathered), size, pack(gathered)
            gathered, size = [], 0
    if gathered:
        yield len(gathered), size, pack(gathered)


def pack(entries: Sequence[Entry]) -> bytes:
    """One zstd frame: a line of JSON with the keys and the values' lengths, and then the values."""
    keys, values = zip(*entries, strict=True)
    text = b"".join([orjson.dumps([keys, list(map(len, values))]), b"\n", *values])
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(text)


def unpack(packed: bytes) -> list[Entry]:
    line, _, values = zstandard.decompress(packed).partition(b"\n")
    keys, lengths = orjson.loads(line)
    return [(key, values[end - n : end]) for key, n, end in zip(keys, lengths, accumulate(lengths), strict=True)]
