"""The tables that every service uses, and the metadata that the services add theirs to."""

import sqlalchemy as sa

metadata = sa.MetaData()

# SQLite stores rows in the order of an INTEGER key only.
Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
# Byte order in both databases, so that they list and page alike.
Text = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

turns = sa.Table(
    "turns",
    metadata,
    sa.Column("service", Text, primary_key=True),
    sa.Column("sequence", Number, nullable=False),  # of the service's last history record
    sa.Column("catalog", Number, nullable=False),
    sa.Column("positions", Text, nullable=False),
    sa.Column("taken_at", sa.Double, nullable=False),
)

answers = sa.Table(
    "answers",
    metadata,
    sa.Column("command_id", Text, primary_key=True),
    sa.Column("service", Text, nullable=False),
    sa.Column("at", sa.Double, nullable=False, index=True),
    sa.Column("subject", Text, nullable=False),
    sa.Column("answer", Text, nullable=False),
)

# Here and in the outbox, a row holds `count` messages, packed.
log = sa.Table(
    "log",
    metadata,
    sa.Column("position", Number, primary_key=True, autoincrement=False),
    sa.Column("topic", Text, nullable=False),
    sa.Column("number", Number, nullable=False),  # the first one's offset in the topic
    sa.Column("count", Number, nullable=False),
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("messages", sa.LargeBinary, nullable=False),
    sa.Index("log_by_topic", "topic", "number", unique=True),
)

outbox = sa.Table(
    "outbox",
    metadata,
    sa.Column("sender", Text, primary_key=True),
    sa.Column("number", Number, primary_key=True),
    sa.Column("topic", Text, nullable=False),
    sa.Column("count", Number, nullable=False),
    sa.Column("size", Number, nullable=False),  # unpacked
    sa.Column("messages", sa.LargeBinary, nullable=False),
)

# Kafka's ids for the topics that the positions in `turns` refer to.
topic_ids = sa.Table(
    "topic_ids",
    metadata,
    sa.Column("topic", Text, primary_key=True),
    sa.Column("id", Text, nullable=False),
)
