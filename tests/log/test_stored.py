"""What each version wrote still opens, and goes on where it was."""

import sqlite3
from contextlib import closing
from importlib.metadata import version

import pytest

from tests.log.busy import assert_it_goes_on
from tests.log.stored import FOLDER
from tests.support.system import running_system
from tests.support.work import called
from tidebell.rebuilding.installation import rebuild


@pytest.mark.parametrize("name", sorted({version("tidebell"), *(file.stem for file in FOLDER.glob("*.sql"))}))
@pytest.mark.parametrize("from_the_log", [False, True])
def test_it_opens(name, from_the_log, tmp_path):
    environment = {"TIDEBELL_DATA": str(tmp_path)}
    with closing(sqlite3.connect(tmp_path / "tidebell.db")) as database:
        database.executescript((FOLDER / f"{name}.sql").read_text())
    if from_the_log:
        assert rebuild(environment)["work_items"] == 5
    with running_system(environment, start="2027-01-04T02:30:00Z") as system:
        assert_it_goes_on(system)
    assert called() == ["patch"]
