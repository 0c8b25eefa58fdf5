"""Copies the embedded mode's database while it is in use, and puts such a copy back."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tidebell.data_folder import DataFolder
from tidebell.errors import BadInput, TidebellError
from tidebell.migrations import migrate
from tidebell_runtime.store import Store, Unavailable


def back_up(folder: DataFolder, file: Path) -> None:
    if not folder.has_data():
        raise BadInput(f"{folder.path} holds no data. TIDEBELL_DATA names another folder")
    if file.exists():
        raise BadInput(f"{file} exists, and a backup never replaces a file")
    with _copy(folder.database, file):
        pass


def restore(folder: DataFolder, file: Path) -> None:
    with folder.locked():
        if folder.has_data():
            raise BadInput(f"{folder.path} holds data; move it aside, or set TIDEBELL_DATA to a new folder")
        with _copy(file, folder.database) as draft, closing(Store.sqlite(draft)) as store:
            migrate(store)  # Refuses a newer Tidebell's.


@contextmanager
def _copy(source: Path, target: Path) -> Iterator[Path]:
    """Yields a checked draft, which becomes `target` whole or not at all."""
    try:
        with tempfile.TemporaryDirectory(prefix=".tidebell-", dir=target.parent) as scratch:
            (draft := Path(scratch, source.name)).touch(mode=0o600)
            with (
                closing(sqlite3.connect(f"{source.absolute().as_uri()}?mode=ro", uri=True)) as original,
                closing(sqlite3.connect(draft)) as copy,
            ):
                original.backup(copy)  # In one step, so it sees one instant and holds no writer up.
                copy.execute("PRAGMA journal_mode=DELETE")  # One file, which can be read where nothing can be written.
                if not copy.execute("SELECT 1 FROM sqlite_master WHERE name = 'log_by_topic'").fetchone():
                    raise BadInput(f"{source} is not a Tidebell database")
                if (verdict := copy.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                    raise TidebellError(f"{source} is damaged: {verdict}")
            yield draft
            draft.replace(target)
        directory = os.open(target.parent, os.O_RDONLY)
        os.fsync(directory)
        os.close(directory)
    except (OSError, sqlite3.Error, Unavailable) as error:
        raise TidebellError(f"can't copy {source} to {target}: {getattr(error, 'strerror', error)}") from None
