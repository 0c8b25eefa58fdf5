"""What the client raises, and the command line turns into an exit status."""

from typing import Any


class TidebellError(Exception):
    """Something failed or was refused. The text says what, and what to do next."""

    exit_status = 1


class BadInput(TidebellError):
    """What was asked for is wrong in itself. `problems` has a `path`, `message` and `line` for each fault."""

    exit_status = 2

    def __init__(self, message: str, problems: list[dict[str, Any]] | None = None) -> None:
        super().__init__(message)
        self.problems = problems or []


class NotFound(BadInput):
    pass


class NotRunning(TidebellError):
    pass
