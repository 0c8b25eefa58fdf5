"""The schedule service's tables. Each is a fold of `tidebell.schedule.history`."""

import sqlalchemy as sa

from tidebell_runtime.tables import Number, Text, metadata

schedules = sa.Table(
    "schedules",
    metadata,
    sa.Column("name", Text, primary_key=True),
    sa.Column("status", Text, nullable=False),
    sqlite_with_rowid=False,
)

# One row for each range's cursor, and one for each window whose end is still to be raised.
timers = sa.Table(
    "timers",
    metadata,
    sa.Column("schedule", Text, primary_key=True),
    sa.Column("timetable", Text, primary_key=True),
    sa.Column("time_range", Text, primary_key=True),
    sa.Column("window_id", Text, primary_key=True),  # empty for a cursor
    sa.Column("is_cursor", Number, nullable=False),
    sa.Column("due", sa.Double),  # absent while an end is held
    sa.Column("fact", Text, nullable=False),
    sa.Index("timers_by_due", "due", "is_cursor", "time_range"),
    sqlite_with_rowid=False,
)

# What became of each occurrence, and each change of status, by the time that it concerns.
schedule_history = sa.Table(
    "schedule_history",
    metadata,
    sa.Column("schedule", Text, primary_key=True),
    sa.Column("kind", Text, primary_key=True),
    sa.Column("time", sa.Double, primary_key=True),
    sa.Column("sequence", Number, primary_key=True),
    sa.Column("place", Number, primary_key=True),
    sa.Column("fact", Text, nullable=False),
    sqlite_with_rowid=False,
)
