"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "turns",
        sa.Column("service", TEXT, primary_key=True),
        sa.Column("sequence", NUMBER, nullable=False),
        sa.Column("catalog", NUMBER, nullable=False),
        sa.Column("positions", TEXT, nullable=False),
        sa.Column("taken_at", sa.Double, nullable=False),
    )
    op.create_table(
        "answers",
        sa.Column("command_id", TEXT, primary_key=True),
        sa.Column("service", TEXT, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("subject", TEXT, nullable=False),
        sa.Column("answer", TEXT, nullable=False),
    )
    op.create_index("ix_answers_at", "answers", ["at"])
    op.create_table(
        "log",
        sa.Column("position", NUMBER, primary_key=True, autoincrement=False),
        sa.Column("topic", TEXT, nullable=False),
        sa.Column("number", NUMBER, nullable=False),
        sa.Column("count", NUMBER, nullable=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("messages", sa.LargeBinary, nullable=False),
    )
    op.create_index("log_by_topic", "log", ["topic", "number"], unique=True)
    op.create_table(
        "outbox",
        sa.Column("sender", TEXT, primary_key=True),
        sa.Column("number", NUMBER, primary_key=True),
        sa.Column("topic", TEXT, nullable=False),
        sa.Column("count", NUMBER, nullable=False),
        sa.Column("size", NUMBER, nullable=False),
        sa.Column("messages", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "topic_ids",
        sa.Column("topic", TEXT, primary_key=True),
        sa.Column("id", TEXT, nullable=False),
    )
    op.create_table(
        "schedules",
        sa.Column("name", TEXT, primary_key=True),
        sa.Column("status", TEXT, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "timers",
        sa.Column("schedule", TEXT, primary_key=True),
        sa.Column("timetable", TEXT, primary_key=True),
        sa.Column("time_range", TEXT, primary_key=True),
        sa.Column("window_id", TEXT, primary_key=True),
        sa.Column("is_cursor", NUMBER, nullable=False),
        sa.Column("due", sa.Double),
        sa.Column("fact", TEXT, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("timers_by_due", "timers", ["due", "is_cursor", "time_range"])
    op.create_table(
        "schedule_history",
        sa.Column("schedule", TEXT, primary_key=True),
        sa.Column("kind", TEXT, primary_key=True),
        sa.Column("time", sa.Double, primary_key=True),
        sa.Column("sequence", NUMBER, primary_key=True),
        sa.Column("place", NUMBER, primary_key=True),
        sa.Column("fact", TEXT, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "work_items",
        sa.Column("number", NUMBER, primary_key=True, autoincrement=False),
        sa.Column("id", TEXT, nullable=False),
        sa.Column("workflow", TEXT, nullable=False),
        sa.Column("revision", NUMBER, nullable=False),
        sa.Column("event_id", TEXT, nullable=False),
        sa.Column("schedule", TEXT),
        sa.Column("time_range", TEXT),
        sa.Column("caused_at", sa.Double, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("state", TEXT, nullable=False),
        sa.Column("started_at", sa.Double),
        sa.Column("ended_at", sa.Double),
        sa.Column("reason", TEXT),
        sa.Column("wake_at", sa.Double),
        sa.Column("age", NUMBER, nullable=False),
    )
    _id_index("work_items_by_id", "work_items", "id")
    _partial_index("work_items_by_range", "work_items", ["time_range", "number"], "time_range IS NOT NULL")
    op.create_index("work_items_by_state", "work_items", ["state", "number"])
    op.create_index("work_items_by_time", "work_items", ["created_at"])
    _partial_index("work_items_by_wake", "work_items", ["wake_at"], "wake_at IS NOT NULL")
    op.create_index("work_items_by_workflow", "work_items", ["workflow", "number"])
    op.create_table(
        "work_item_history",
        sa.Column("sequence", NUMBER, primary_key=True, autoincrement=False),
        sa.Column("number", NUMBER, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("facts", TEXT, nullable=False),
    )
    op.create_index("history_by_work_item", "work_item_history", ["number", "sequence"])
    op.create_table(
        "work_item_keys",
        sa.Column("key", TEXT, primary_key=True),
        sa.Column("ticket", NUMBER, primary_key=True),
        sa.Column("number", NUMBER, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "holds",
        sa.Column("holder", TEXT, primary_key=True),
        sa.Column("computer", TEXT, primary_key=True),
        sa.Column("work_item", TEXT, nullable=False),
        sa.Column("since", sa.Double, nullable=False),
        sa.Column("window_id", TEXT),
        sa.Column("window_end", sa.Double),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "wakes",
        sa.Column("logged_at", sa.Double, primary_key=True),
        sa.Column("uid", TEXT, primary_key=True),
        sa.Column("number", NUMBER, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "events",
        sa.Column("number", NUMBER, primary_key=True, autoincrement=False),
        sa.Column("uid", TEXT, nullable=False),
        sa.Column("logged_at", sa.Double, nullable=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("type", TEXT, nullable=False),
        sa.Column("schedule", TEXT),
        sa.Column("time_range", TEXT),
        sa.Column("command", TEXT, nullable=False),
        sa.Column("age", NUMBER, nullable=False),
    )
    _partial_index("events_by_range", "events", ["time_range", "number"], "time_range IS NOT NULL")
    _partial_index("events_by_schedule", "events", ["schedule", "number"], "schedule IS NOT NULL")
    op.create_index("events_by_time", "events", ["time"])
    op.create_index("events_by_type", "events", ["type", "number"])
    _id_index("events_by_uid", "events", "uid")
    op.create_table(
        "event_keys",
        sa.Column("key", TEXT, primary_key=True),
        sa.Column("logged_at", sa.Double, primary_key=True),
        sa.Column("number", NUMBER, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "moved_windows",
        sa.Column("window_id", TEXT, primary_key=True),
        sa.Column("window_end", sa.Double, nullable=False),
        sa.Column("matters_until", sa.Double, nullable=False),
    )
    op.create_table(
        "leases",
        sa.Column("runner", TEXT, primary_key=True),
        sa.Column("expires_at", sa.Double, nullable=False),
    )


def _partial_index(name: str, table: str, columns: list[str], where: str) -> None:
    op.create_index(name, table, columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))


def _id_index(name: str, table: str, column: str) -> None:
    if op.get_bind().dialect.name == "sqlite":
        op.create_index(f"{name}_aged", table, ["age", column], unique=True)
    else:
        op.create_index(name, table, [column], unique=True)
