"""Python's garbage collector, set for batches."""

import atexit
import gc


def collect_rarely() -> None:
    """A batch makes many short-lived objects, and a full collection walks every cached work item."""
    gc.freeze()
    gc.set_threshold(700_000, 20, 100)
    atexit.register(gc.freeze)  # Or it would walk them all once more on the way out.
