"""The folder where `up` keeps its database, and leaves its address and token for other commands."""

import fcntl
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from tidebell.errors import TidebellError


class DataFolder:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self.path = Path(environment.get("TIDEBELL_DATA") or ".tidebell")
        self.database = self.path / "tidebell.db"

    def has_data(self) -> bool:
        return self.database.is_file() and self.database.stat().st_size > 0

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system releases the lock however the process ends."""
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.database.touch(mode=0o600)
            lock = (self.path / "lock").open("w")
        except OSError as error:
            raise TidebellError(
                f"can't use {self.path}: {error.strerror}. TIDEBELL_DATA names another folder"
            ) from None
        with lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise TidebellError(
                    f"Tidebell is already running on {self.path}; stop it, or set TIDEBELL_DATA"
                ) from None
            (self.path / "address").unlink(missing_ok=True)
            try:
                yield
            finally:
                # A later listener on that port must not be sent the token.
                (self.path / "address").unlink(missing_ok=True)

    def read(self, name: str) -> str | None:
        try:
            return (self.path / name).read_text().strip() or None
        except FileNotFoundError:
            return None
        except OSError as error:
            raise TidebellError(f"can't read {self.path / name}: {error.strerror}") from None

    def write(self, name: str, text: str) -> None:
        draft = self.path / f".{name}"
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
            file.write(text + "\n")
        draft.replace(self.path / name)

    def token(self, given: str | None) -> str:
        token = given or self.read("token") or secrets.token_urlsafe(32)
        self.write("token", token)
        return token
