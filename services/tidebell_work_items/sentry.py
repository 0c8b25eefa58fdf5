"""A process that kills a runner's commands when its lease runs out, which a frozen runner can't do itself."""

import os
import select
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from subprocess import DEVNULL, PIPE, Popen


class Sentry:
    """Starts with the first command. It is sent each process group's deadline on the monotonic clock, or 0."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: Popen[bytes] | None = None
        self._runners: dict[int, str] = {}
        self._lease = ("", 0.0)

    def renew(self, runner: str, deadline: float) -> None:
        with self._lock:
            self._lease = (runner, deadline)
            for group in (group for group, name in self._runners.items() if name == runner):
                self._send(group, deadline)

    @contextmanager
    def watching(self, runner: str, group: int) -> Iterator[None]:
        with self._lock:
            self._runners[group] = runner
            self._send(group, self._lease[1] if self._lease[0] == runner else time.monotonic())
        try:
            yield
        finally:
            with self._lock:
                if self._runners.pop(group, None):
                    self._send(group, 0)

    def close(self) -> None:
        with self._lock:
            self._runners.clear()
            if self._process:
                self._process.kill()
                self._process.wait()

    def _send(self, group: int, deadline: float) -> None:
        if self._process is None or self._process.poll() is not None:
            # In its own session, so that what stops the runner's process group does not stop it too.
            command = [sys.executable, "-I", "-S", __file__]
            self._process = Popen(command, bufsize=0, stdin=PIPE, stdout=DEVNULL, env={}, start_new_session=True)
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(f"{group} {deadline}\n".encode())


def _keep_watch() -> None:
    deadlines: dict[int, float] = {}
    unread = b""
    while True:
        left = max(0, min(deadlines.values()) - time.monotonic()) if deadlines else None
        if select.select([0], [], [], left)[0]:
            if not (chunk := os.read(0, 1 << 16)):
                return  # The runner is dead, and each command's own guard sees to it.
            *lines, unread = (unread + chunk).split(b"\n")
            deadlines |= {int(group): float(deadline) for group, deadline in map(bytes.split, lines)}
        else:
            group = min(deadlines, key=deadlines.__getitem__)
            deadlines[group] = 0
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(group, signal.SIGKILL)
        deadlines = {group: deadline for group, deadline in deadlines.items() if deadline}


if __name__ == "__main__":
    _keep_watch()
