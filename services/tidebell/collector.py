"""Python's garbage collector, set for batches."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

_RARELY = (700_000, 20, 100)


def collect_rarely() -> None:
    """A batch makes many short-lived objects, and a full collection walks every cached work item."""
    gc.freeze()
    gc.set_threshold(*_RARELY)
    atexit.register(gc.freeze)  # Or it would walk them all once more on the way out.


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """For a while only, since the process is somebody else's."""
    before = gc.get_threshold()
    gc.set_threshold(*_RARELY)
    try:
        yield
    finally:
        gc.set_threshold(*before)
