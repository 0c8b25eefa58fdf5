"""The work-item service's tables. The events come from its commands, and the rest are folds of its history."""

import sqlalchemy as sa

from tidebell_runtime.tables import Number, Text, metadata

# An index of ids takes each new entry on another page, and SQLite writes a whole page for each that it touched.
# So there those indexes begin with `age`: new entries stay together, until `trimming.age` moves many at once.
# PostgreSQL logs an entry and not its page, and has nothing to gain.
YOUNG, OLD = 0, 1
ANY_AGE = f"age IN ({YOUNG}, {OLD})"

# For lists and timers. A work item's whole state is the fold of its history.
work_items = sa.Table(
    "work_items",
    metadata,
    sa.Column("number", Number, primary_key=True, autoincrement=False),
    sa.Column("id", Text, nullable=False),
    sa.Column("workflow", Text, nullable=False),
    sa.Column("revision", Number, nullable=False),
    sa.Column("event_id", Text, nullable=False),
    sa.Column("schedule", Text),
    sa.Column("time_range", Text),
    sa.Column("caused_at", sa.Double, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("state", Text, nullable=False),
    sa.Column("started_at", sa.Double),
    sa.Column("ended_at", sa.Double),
    sa.Column("reason", Text),
    sa.Column("wake_at", sa.Double),
    sa.Column("age", Number, nullable=False),
    sa.Index("work_items_by_state", "state", "number"),
    sa.Index("work_items_by_workflow", "workflow", "number"),
    sa.Index("work_items_by_time", "created_at"),
)


def _where_present(name: str, column: sa.Column[object], *more: sa.Column[object]) -> None:
    sa.Index(name, column, *more, sqlite_where=column.is_not(None), postgresql_where=column.is_not(None))


def _by_id(name: str, column: sa.Column[object]) -> None:
    sa.Index(name, column, unique=True).ddl_if(dialect="postgresql")
    sa.Index(f"{name}_aged", column.table.c.age, column, unique=True).ddl_if(dialect="sqlite")


_by_id("work_items_by_id", work_items.c.id)
_where_present("work_items_by_range", work_items.c.time_range, work_items.c.number)
_where_present("work_items_by_wake", work_items.c.wake_at)

work_item_history = sa.Table(
    "work_item_history",
    metadata,
    sa.Column("sequence", Number, primary_key=True, autoincrement=False),
    sa.Column("number", Number, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("facts", Text, nullable=False),
    sa.Index("history_by_work_item", "number", "sequence"),
)

work_item_keys = sa.Table(
    "work_item_keys",
    metadata,
    sa.Column("key", Text, primary_key=True),
    sa.Column("ticket", Number, primary_key=True),
    sa.Column("number", Number, nullable=False),
    sqlite_with_rowid=False,
)

holds = sa.Table(
    "holds",
    metadata,
    sa.Column("holder", Text, primary_key=True),
    sa.Column("computer", Text, primary_key=True),
    sa.Column("work_item", Text, nullable=False),
    sa.Column("since", sa.Double, nullable=False),
    sa.Column("window_id", Text),
    sa.Column("window_end", sa.Double),
    sqlite_with_rowid=False,
)

wakes = sa.Table(
    "wakes",
    metadata,
    sa.Column("logged_at", sa.Double, primary_key=True),  # the event's, so that new rows stay together
    sa.Column("uid", Text, primary_key=True),
    sa.Column("number", Number, primary_key=True),
    sqlite_with_rowid=False,
)

events = sa.Table(
    "events",
    metadata,
    sa.Column("number", Number, primary_key=True, autoincrement=False),
    sa.Column("uid", Text, nullable=False),
    sa.Column("logged_at", sa.Double, nullable=False),
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("type", Text, nullable=False),
    sa.Column("schedule", Text),
    sa.Column("time_range", Text),
    sa.Column("command", Text, nullable=False),
    sa.Column("age", Number, nullable=False),
    sa.Index("events_by_type", "type", "number"),
    sa.Index("events_by_time", "time"),
)
_by_id("events_by_uid", events.c.uid)
_where_present("events_by_schedule", events.c.schedule, events.c.number)
_where_present("events_by_range", events.c.time_range, events.c.number)

event_keys = sa.Table(
    "event_keys",
    metadata,
    sa.Column("key", Text, primary_key=True),
    sa.Column("logged_at", sa.Double, primary_key=True),
    sa.Column("number", Number, primary_key=True),
    sqlite_with_rowid=False,
)

moved_windows = sa.Table(
    "moved_windows",
    metadata,
    sa.Column("window_id", Text, primary_key=True),
    sa.Column("window_end", sa.Double, nullable=False),
    sa.Column("matters_until", sa.Double, nullable=False),
)

leases = sa.Table(
    "leases",
    metadata,
    sa.Column("runner", Text, primary_key=True),
    sa.Column("expires_at", sa.Double, nullable=False),
)
