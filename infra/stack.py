"""Kafka and PostgreSQL together: `with Stack() as stack` in a test, `make stack` by hand. Their data is thrown away."""

import argparse
import os
import signal
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self

from infra.kafka import Kafka, Secured
from infra.postgres import Postgres
from infra.server import Missing

__all__ = ["Kafka", "Missing", "Postgres", "Secured", "Stack"]


class Stack:
    """`kafka`, each of `kafka.brokers` and `postgres` can `stop`, `kill` and `start`."""

    def __init__(self, brokers: int = 1, secured: Secured | None = None) -> None:
        self._brokers = brokers
        self._secured = secured

    def __enter__(self) -> Self:
        with ExitStack() as started:
            self.postgres = started.enter_context(closing(Postgres()))
            self.postgres.launch()
            self.kafka = started.enter_context(closing(Kafka(self._brokers, self._secured)))
            self.kafka.start()
            self.postgres.start()
            self._started = started.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._started.close()

    @property
    def environment(self) -> dict[str, str]:
        return {"TIDEBELL_KAFKA": self.kafka.address, "TIDEBELL_DATABASE": self.postgres.url}


def main() -> None:
    parser = argparse.ArgumentParser(description="Runs Kafka and PostgreSQL on loopback until SIGINT or SIGTERM.")
    parser.add_argument("--brokers", type=int, default=1)
    parser.add_argument("--sentinel", type=Path, help="make this file, and stop when it or the parent process is gone")
    arguments = parser.parse_args()
    sentinel, parent = arguments.sentinel, os.getppid()

    # Only noted, so that a second signal can't cut the cleaning up short.
    signalled: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: signalled.append(number))

    if sentinel:
        sentinel.parent.mkdir(exist_ok=True)
        sentinel.touch()
    try:
        with Stack(arguments.brokers) as stack:
            print(*(f"{name}={value}" for name, value in stack.environment.items()), sep="\n", flush=True)
            while not signalled and (not sentinel or (sentinel.exists() and os.getppid() == parent)):
                time.sleep(0.2)
    except Missing as error:
        sys.exit(str(error))
    finally:
        if sentinel:
            sentinel.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
