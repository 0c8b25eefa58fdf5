"""Runs a program in a process group that ends when the step is stopped or the service dies."""

import os
import selectors
import signal
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired
from typing import NamedTuple

from .context import Context
from .limits import Excerpt

TERM_GRACE_SECONDS = 5.0
_LINGER_SECONDS = 0.2
_POLL_SECONDS = 0.05
_CHUNK_BYTES = 1024 * 1024

# The program starts only once a first line says that its guard is in place. The shell never parses "$@".
_GATE = ["/bin/sh", "-c", 'read -r tidebell_gate && exec "$@"', "sh"]
# The kernel closes the guard's input however the service dies, `kill -9` included.
_GUARD = ["/bin/sh", "-c", 'read -r line; kill -s KILL -- "-$1"', "tidebell-guard"]


class Finished(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str


def run(arguments: Sequence[str], env: Mapping[str, str], cwd: str | None, stdin: bytes, context: Context) -> Finished:
    context.checkpoint()
    with (
        Popen(
            [*_GATE, *arguments], stdin=PIPE, stdout=PIPE, stderr=PIPE, env=env, cwd=cwd, start_new_session=True
        ) as process,
        _guarded(process.pid),
        context.fence(process.pid),
        selectors.PollSelector() as selector,
    ):
        context.checkpoint()
        pipes = _Pipes(process, selector, b"\n" + stdin)
        while process.poll() is None and not context.stopped:
            pipes.pump(_POLL_SECONDS)
        if context.stopped:
            _signal_group(process.pid, signal.SIGTERM)
            pipes.pump(TERM_GRACE_SECONDS)
            _signal_group(process.pid, signal.SIGKILL)
        # Something left in the background may hold the pipes open for ever.
        pipes.pump(_LINGER_SECONDS)
        return Finished(process.wait(), str(pipes.stdout), str(pipes.stderr))


@contextmanager
def _guarded(group: int) -> Iterator[None]:
    """Kill the group unless the block ends normally."""
    with Popen(
        [*_GUARD, str(group)], stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, env={}, start_new_session=True
    ) as guard:
        yield
        guard.kill()


def _signal_group(group: int, number: signal.Signals) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


class _Pipes:
    """Feeds a process its input and keeps excerpts of its output, never blocking on either."""

    def __init__(self, process: Popen[bytes], selector: selectors.BaseSelector, stdin: bytes) -> None:
        assert process.stdin and process.stdout and process.stderr
        self.stdout, self.stderr = Excerpt(), Excerpt()
        self._process, self._selector = process, selector
        self._stdin, self._unsent = process.stdin, memoryview(stdin)
        os.set_blocking(process.stdin.fileno(), False)
        selector.register(process.stdin, selectors.EVENT_WRITE)
        selector.register(process.stdout, selectors.EVENT_READ, self.stdout)
        selector.register(process.stderr, selectors.EVENT_READ, self.stderr)

    def pump(self, seconds: float) -> None:
        """Work for this long, or until the process has ended and its pipes are closed."""
        deadline = time.monotonic() + seconds
        while self._selector.get_map():
            for key, _ in self._selector.select(deadline - time.monotonic()):
                if key.data is None:
                    self._feed()
                elif chunk := os.read(key.fd, _CHUNK_BYTES):
                    key.data.add(chunk)
                else:
                    self._selector.unregister(key.fd)
            if time.monotonic() >= deadline:
                return
        with suppress(TimeoutExpired):
            self._process.wait(deadline - time.monotonic())

    def _feed(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._stdin.fileno(), self._unsent) :]
        except BrokenPipeError:
            self._unsent = self._unsent[:0]
        if not self._unsent:
            self._selector.unregister(self._stdin)
            self._stdin.close()
