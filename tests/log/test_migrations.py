"""The migrations make the tables that the code describes."""

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tidebell import wiring
from tidebell.data_folder import DataFolder
from tidebell.migrations import metadata


def test_nothing_is_left_to_migrate(environment):
    with DataFolder(environment).locked(), wiring.open_runtime(environment) as runtime:  # noqa: SIM117
        with runtime.store.engine.connect() as connection:

            def is_for_this_database(it, name, kind, reflected, other):
                return kind != "index" or reflected or not it._ddl_if or it._ddl_if.dialect == connection.dialect.name

            context = MigrationContext.configure(connection, opts={"include_object": is_for_this_database})
            assert compare_metadata(context, metadata) == []
