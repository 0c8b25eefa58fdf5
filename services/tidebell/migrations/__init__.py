"""Brings a database up to this release's tables, with Alembic."""

from pathlib import Path

import sqlalchemy as sa

from tidebell.errors import TidebellError
from tidebell_runtime import tables
from tidebell_runtime.store import Store
from tidebell_schedules import tables as schedule_tables
from tidebell_work_items import tables as work_item_tables

SERVICES = ("schedules", "matcher", "work-items")

OWNERS = (tables, schedule_tables, work_item_tables)
"""Importing them adds their tables to the metadata."""
metadata = tables.metadata
_HERE = Path(__file__).parent


def migrate(store: Store) -> None:
    known = sorted(file.name.partition("_")[0] for file in (_HERE / "versions").glob("[0-9]*.py"))
    with store.reading():  # Names a database that is away.
        pass
    with store.engine.begin() as connection:
        # Replicas start together, and a migration that is cut short must leave nothing behind.
        lock = "SELECT pg_advisory_xact_lock(hashtext('migrations'))" if store.shared else "BEGIN IMMEDIATE"
        if store.shared:
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '2min'")
        connection.exec_driver_sql(lock)
        found = None
        if sa.inspect(connection).has_table("alembic_version"):
            found = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
        if found is not None and found not in known:
            raise TidebellError(f"{store.name} was written by a newer Tidebell (format {found}); upgrade this one")
        if found != known[-1]:
            _upgrade(connection)


def add_turns(store: Store) -> None:
    with store.writing() as transaction:
        present = {service for (service,) in transaction.run("SELECT service FROM turns")}
        for service in set(SERVICES) - present:
            transaction.run("INSERT INTO turns VALUES (?, 0, 0, '{}', 0) ON CONFLICT DO NOTHING", service)


def _upgrade(connection: sa.Connection) -> None:
    # Alembic takes longer to import than the rest takes to start.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_HERE).replace("%", "%%"))
    command.upgrade(config, "head")
