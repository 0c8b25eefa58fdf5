"""Alembic runs this, on the connection and within the transaction that `migrate` gives it."""

from alembic import context

from tidebell.migrations import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata, render_as_batch=True)
context.run_migrations()
