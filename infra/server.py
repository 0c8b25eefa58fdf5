"""A server process that can be stopped, killed and started again on the same data and port."""

import random
import signal
import socket
import subprocess
import time
from pathlib import Path
from typing import Any

START_SECONDS = 120
STOP_SECONDS = 20

_handed_out: set[int] = set()


class Missing(Exception):
    """A program is not installed. The text names its Debian package."""


def free_port() -> int:
    """Below the range that outgoing connections use, so that none takes the port while its server is down."""
    while True:
        port = random.SystemRandom().randrange(15_000, 32_000)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        if port not in _handed_out:
            _handed_out.add(port)
            return port


def run(command: list[str], **options: Any) -> None:
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")


class Server:
    ready_line: str
    stop_signal = signal.SIGTERM
    kill_signal = signal.SIGKILL

    def __init__(self, folder: Path, command: list[str], **options: Any) -> None:
        self.output = folder / "output.log"
        self.process: subprocess.Popen[bytes] | None = None
        self._command = command
        self._options = options

    def launch(self) -> None:
        """Starts without waiting, as the members of a quorum must."""
        if self.process is None or self.process.poll() is not None:
            with self.output.open("wb") as output:
                # In its own session, so that Ctrl-C reaches only the owner, which then stops it.
                self.process = subprocess.Popen(
                    self._command,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                    **self._options,
                )

    def start(self) -> None:
        """Returns when the server is ready."""
        self.launch()
        assert self.process
        deadline = time.monotonic() + START_SECONDS
        while self.ready_line not in (said := self.output.read_text(errors="replace")):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{type(self).__name__} did not start:\n{said[-3000:]}")
            time.sleep(0.05)

    def stop(self) -> None:
        self._end(self.stop_signal)

    def kill(self) -> None:
        """Ends it as a crash would."""
        self._end(self.kill_signal)

    def _end(self, how: signal.Signals) -> None:
        if self.process:
            self.process.send_signal(how)
            try:
                self.process.wait(STOP_SECONDS)
            except subprocess.TimeoutExpired:
                self.process.kill()
                self.process.wait()
