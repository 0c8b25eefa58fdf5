"""Transactions on SQLite or PostgreSQL, and the bulk reads and writes that make a batch cheap."""

import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import orjson
import sqlalchemy as sa

from tidebell_runtime import statements

Row = Sequence[Any]

# A replica frozen in mid-turn holds the others up for no longer than this.
IDLE_IN_TRANSACTION_MS = 10_000

WAL_BYTES = 128 << 20
BUSY_SECONDS = 30

_PRAGMAS = (
    "page_size=8192",
    "journal_mode=WAL",
    "synchronous=FULL",
    "fullfsync=ON",  # On macOS a plain fsync stops at the drive's cache.
    "cache_size=-16000",
    "temp_store=MEMORY",  # Some statements with many rows keep a journal of their own.
    "wal_autocheckpoint=4000",
    f"journal_size_limit={WAL_BYTES // 2}",  # Or the WAL would never shrink after a long reader, such as a backup.
)

# Without an adapter the driver searches for one at every NULL. This one gives None, and is no Python function.
sqlite3.register_adapter(type(None), dict[None, None]().get)


class Unavailable(Exception):
    """The database did not answer or could not write. The text names it, and trying again may help."""


class Transaction:
    """Statements go straight to the driver, because SQLAlchemy's cost per row would be most of a batch.

    They are written once for both databases, with `?` for a value, `IN (*)` for a list of values,
    and `EACH(*)` for a list of texts as a table with the column `value`.
    """

    def __init__(self, cursor: Any) -> None:
        self._cursor = cursor
        self.after_commit: list[Callable[[], None]] = []

    def run(self, sql: str, *values: Any) -> list[Row]:
        raise NotImplementedError

    def insert(self, table: sa.Table, rows: Sequence[Row], *, replace: bool = False) -> None:
        """Each row has every column, in the table's order."""
        raise NotImplementedError

    def update(self, table: sa.Table, columns: tuple[str, ...], rows: Sequence[Row]) -> None:
        """Each row has the primary key, and then those columns."""
        raise NotImplementedError

    def delete(self, table: sa.Table, keys: Sequence[Row]) -> None:
        raise NotImplementedError

    def one(self, sql: str, *values: Any) -> Any:
        rows = self.run(sql, *values)
        return rows[0][0] if rows else None

    def committed(self) -> None:
        while self.after_commit:  # Emptied, or it would tie the whole batch into a cycle for the collector.
            self.after_commit.pop(0)()


class _Sqlite(Transaction):
    def run(self, sql: str, *values: Any) -> list[Row]:
        if "(*)" in sql:
            sql = sql.replace("IN (*)", "IN (SELECT value FROM json_each(?))").replace("EACH(*)", "json_each(?)")
            values = tuple(orjson.dumps(v).decode() if isinstance(v, list) else v for v in values)
        rows: list[Row] = self._cursor.execute(sql, values).fetchall()
        return rows

    def insert(self, table: sa.Table, rows: Sequence[Row], *, replace: bool = False) -> None:
        self._for_all(statements.insert(table, replace, None), rows)

    def update(self, table: sa.Table, columns: tuple[str, ...], rows: Sequence[Row]) -> None:
        self._for_all(statements.update(table, columns, statements.sqlite_rows), rows)

    def delete(self, table: sa.Table, keys: Sequence[Row]) -> None:
        self._for_all(statements.delete(table, statements.sqlite_rows), keys)

    def _for_all(self, sql: str, rows: Sequence[Row]) -> None:
        # One statement for many rows gives up the interpreter lock once; executemany would for each row.
        done = 0
        while left := len(rows) - done:
            count = min(256, 1 << left.bit_length() - 1)
            values = list(chain.from_iterable(rows[done : done + count]))
            self._cursor.execute(statements.with_values(sql, count, len(rows[0])), values)
            done += count


class _Postgres(Transaction):
    def run(self, sql: str, *values: Any) -> list[Row]:
        if "(*)" in sql:
            values = tuple(_array(v) if isinstance(v, list) else v for v in values)
        cursor = self._cursor.execute(_postgres_statement(sql), values)
        return cursor.fetchall() if cursor.description else []

    def insert(self, table: sa.Table, rows: Sequence[Row], *, replace: bool = False) -> None:
        self._for_all(statements.insert(table, replace, statements.postgres_rows), rows)

    def update(self, table: sa.Table, columns: tuple[str, ...], rows: Sequence[Row]) -> None:
        self._for_all(statements.update(table, columns, statements.postgres_rows), rows)

    def delete(self, table: sa.Table, keys: Sequence[Row]) -> None:
        self._for_all(statements.delete(table, statements.postgres_rows), keys)

    def _for_all(self, sql: str, rows: Sequence[Row]) -> None:
        if rows:
            self._cursor.execute(sql, (orjson.dumps(rows).decode(),))


def _array(values: list[Any]) -> str:
    """In PostgreSQL's notation. The driver is slow to write one."""
    return "{" + ",".join(['"' + str(it).replace("\\", "\\\\").replace('"', '\\"') + '"' for it in values]) + "}"


@lru_cache(maxsize=512)
def _postgres_statement(sql: str) -> str:
    each = "(SELECT unnest(?::text[]) AS value)"
    return sql.replace("IN (*)", "= ANY(?)").replace("EACH(*)", each).replace("?", "%s")


class Store:
    def __init__(self, engine: sa.Engine) -> None:
        self.engine = engine
        self.shared = engine.dialect.name == "postgresql"
        """Whether other processes write here too."""
        self.name = engine.url.render_as_string(hide_password=True)
        # SQLite's own wait for the write lock sleeps in steps of milliseconds.
        self._writer: AbstractContextManager[Any] = nullcontext() if self.shared else threading.Lock()
        self._wal = Path(f"{engine.url.database}-wal") if engine.url.database and not self.shared else None
        self._wal_limit, self._writes = WAL_BYTES, 0
        driver = engine.dialect.loaded_dbapi
        self._outages = (driver.OperationalError, driver.InterfaceError, sa.exc.OperationalError, sa.exc.TimeoutError)

    @classmethod
    def sqlite(cls, path: Path | None) -> "Store":
        """With no path the store is in memory, for one thread."""
        url = sa.URL.create("sqlite", database=str(path) if path else None)
        options = {"isolation_level": None, "timeout": BUSY_SECONDS, "cached_statements": 512}
        engine = sa.create_engine(url, connect_args=options, **({"pool_use_lifo": True} if path else {}))

        @sa.event.listens_for(engine, "connect")
        def configure(connection: Any, _: Any) -> None:
            for pragma in _PRAGMAS:
                connection.execute(f"PRAGMA {pragma}")

        return cls(engine)

    @classmethod
    def postgres(cls, url: str) -> "Store":
        address = sa.make_url(url).set(drivername="postgresql+psycopg")
        options = {"connect_timeout": 5, "tcp_user_timeout": 15_000, "keepalives_idle": 10}
        engine = sa.create_engine(address, connect_args=options, pool_use_lifo=True)

        @sa.event.listens_for(engine, "connect")
        def configure(connection: Any, _: Any) -> None:
            # Plans are kept from when tables were small, so they must be the ones that suit large tables.
            connection.execute(
                f"SET idle_in_transaction_session_timeout = {IDLE_IN_TRANSACTION_MS};"
                f"SET tcp_user_timeout = {IDLE_IN_TRANSACTION_MS};"
                "SET jit = off; SET enable_seqscan = off; SET enable_mergejoin = off; SET enable_hashjoin = off"
            )
            connection.commit()
            # The idle timeout stops at a statement's first message. Unprepared, its values come in the second, so a
            # replica frozen while it sent a large batch would keep its turn for ever.
            connection.prepare_threshold = 0

        return cls(engine)

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        with self._writer:
            self._bound_the_wal()
            with self._transaction("BEGIN IMMEDIATE") as transaction:
                yield transaction
        transaction.committed()

    def reading(self) -> AbstractContextManager[Transaction]:
        return self._transaction("BEGIN")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Transaction]:
        connection = None
        try:
            connection = self.engine.raw_connection()
            cursor = connection.cursor()
            if not self.shared:
                cursor.execute(begin)
            yield (_Postgres if self.shared else _Sqlite)(cursor)
            connection.commit()
        except Exception as error:
            lost = self.shared and connection is not None and connection.driver_connection.closed  # type: ignore[union-attr]
            if not lost and not self._is_outage(error):
                raise
            if lost and connection is not None:
                connection.invalidate()
                self.engine.dispose()  # The other pooled connections went the same way.
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            raise Unavailable(f"the database at {self.name} is not available: {cause}") from error
        finally:
            if connection is not None:
                connection.close()

    def _bound_the_wal(self) -> None:
        """SQLite starts the WAL again only at an instant with no reader, and busy readers may never leave one."""
        self._writes += 1
        with suppress(FileNotFoundError):
            if self._wal and self._writes % 16 == 0 and (size := self._wal.stat().st_size) > self._wal_limit:
                with self._transaction("PRAGMA busy_timeout=500") as transaction:
                    try:
                        is_blocked = transaction.one("PRAGMA wal_checkpoint(TRUNCATE)")
                    finally:
                        transaction.run(f"PRAGMA busy_timeout={BUSY_SECONDS * 1000}")
                # A long reader, such as a backup, is not waited for at every turn.
                self._wal_limit = size + WAL_BYTES if is_blocked else WAL_BYTES

    def _is_outage(self, error: Exception) -> bool:
        # Both drivers also call some faults of the statement itself operational; those would never clear.
        own_fault = getattr(error, "sqlite_errorname", "") == "SQLITE_ERROR"
        past_a_limit = (getattr(error, "sqlstate", "") or "").startswith("54")
        return isinstance(error, self._outages) and not own_fault and not past_a_limit

    def close(self) -> None:
        self.engine.dispose()
