"""What is wrong with something that keeps trying: always there for the health check, now and then in the log."""

import time

import structlog

REPEAT_SECONDS = 30


class Trouble:
    def __init__(self, event: str, **fields: str) -> None:
        self.text: str | None = None
        self._event, self._fields = event, fields
        self._quiet_until = 0.0

    def note(self, cause: object) -> None:
        self.text = str(cause) or type(cause).__name__
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + REPEAT_SECONDS
            structlog.get_logger().warning(f"{self._event}_retrying", cause=self.text, **self._fields)

    def clear(self) -> None:
        if self.text:
            self.text = None
            structlog.get_logger().info(f"{self._event}_recovered", **self._fields)
