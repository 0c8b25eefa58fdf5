"""The peers, each tuned, with fsync on and every step committed. Each runs as its own process, and prints JSON."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from subprocess import PIPE
from typing import Any

HERE = Path(__file__).parent


@cache
def _python() -> str:
    folder = HERE.parents[1] / ".cache/peers"
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", "-r", HERE / "requirements.txt"], check=True)
    return str(folder / "bin/python")


def run(peer: str, work: str, database: str, count: float) -> dict[str, Any]:
    with started(peer, work, database, count) as measure:
        return measure()


@contextmanager
def started(peer: str, work: str, database: str, count: float) -> Iterator[Callable[[], dict[str, Any]]]:
    """It is idle between the measurements that it is asked for."""
    from benchmarks.harness import stack
    from tests.support.stack import fresh_cluster

    with ExitStack() as held:
        if database == "sqlite":
            url = f"sqlite:///{held.enter_context(tempfile.TemporaryDirectory())}/peer.db"
        else:
            url = held.enter_context(fresh_cluster(stack().environment)).environment["TIDEBELL_DATABASE"]
        # Both run faster on one core, where their threads don't fight over the interpreter; PostgreSQL gets the other.
        pinned = ["taskset", "-c", "0"] if (peer, work, database) != ("dbos", "wake-up", "postgresql") else []
        command = [*pinned, _python(), "-m", f"benchmarks.peers.{peer}_peer", work, url, str(max(20, int(count)))]
        process = held.enter_context(subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True, bufsize=1))
        asking, answers = process.stdin, process.stdout
        assert asking and answers and answers.readline() == "ready\n", f"{peer} did not start"

        def measure() -> dict[str, Any]:
            print(file=asking)
            return dict(json.loads(answers.readline()))

        yield measure


def sync_every_commit(connection: Any, _: Any) -> None:
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA synchronous=FULL")
