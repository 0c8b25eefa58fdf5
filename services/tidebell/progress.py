"""How long commands say how far they have come."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[str, float, float | None], None]
"""Takes what is being done, how much of it is done, and how much there is if that is known."""


def unseen(what: str, done: float, total: float | None) -> None:
    pass


@contextmanager
def on_terminal() -> Iterator[Progress]:
    """Bars on standard error, which vanish at the end. A pipe or a file gets nothing."""
    if not sys.stderr.isatty():
        yield unseen
        return
    from rich import console, progress

    tasks: dict[str, progress.TaskID] = {}
    with progress.Progress(console=console.Console(stderr=True), transient=True, redirect_stdout=False) as bars:

        def show(what: str, done: float, total: float | None) -> None:
            if what not in tasks:
                tasks[what] = bars.add_task(what, total=total)
            bars.update(tasks[what], completed=done, total=total)

        yield show
