"""Writes this version's stored log and database: python -m tests.log.stored

Those of released versions stay as they are, so that every later version is tested against them.
"""

import sqlite3
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from tests.log.busy import make_busy
from tests.support.system import running_system

FOLDER = Path(__file__).parent / "versions"

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as data:
        with running_system({"TIDEBELL_DATA": data}) as system:
            make_busy(system)
        with closing(sqlite3.connect(f"{data}/tidebell.db")) as database:
            FOLDER.mkdir(exist_ok=True)
            (FOLDER / f"{version('tidebell')}.sql").write_text("\n".join(database.iterdump()) + "\n")
