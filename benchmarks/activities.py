"""What the benchmarks' `python` steps call."""

import time
from itertools import count

_calls = count(1)


def counted() -> int:
    """Its results show that no call was lost or doubled."""
    return next(_calls)


def timed() -> float:
    return time.time()
