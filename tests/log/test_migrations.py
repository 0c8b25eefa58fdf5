"""The migrations make the tables that the code describes."""

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tidebell import wiring
from tidebell.data_folder import DataFolder
from tidebell.migrations import metadata


def test_nothing_is_left_to_migrate(environment):
    with DataFolder(environment).locked(), wiring.open_runtime(environment) as runtime:  # noqa: SIM117
        with runtime.store.engine.connect() as connection:
            assert compare_metadata(MigrationContext.configure(connection), metadata) == []
