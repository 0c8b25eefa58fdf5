"""A broker takes a header name that is not UTF-8, and both clients then fail on that record for ever."""

from functools import cache
from typing import Any


class _Lenient(bytearray):
    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return _Lenient(found) if isinstance(index, slice) else found

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


@cache
def read_leniently(batch_class: Any) -> None:
    """Has a client's reader of record batches put replacement characters in such a name."""
    read = batch_class._read_msg

    def read_again(batch: Any) -> Any:
        try:
            return read(batch)
        except UnicodeDecodeError:
            batch._buffer = _Lenient(batch._buffer)
            return read(batch)

    batch_class._read_msg = read_again
