"""The SQL that writes many rows at once. To SQLite they go as `VALUES *`, and to PostgreSQL as one JSON value."""

import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

Columns = Iterable[sa.ColumnElement[Any]]
Rows = Callable[[Columns], str]
"""A SELECT of the given rows, under the names of those columns."""


def sqlite_rows(columns: Columns) -> str:
    dialect = sqlite.dialect()
    fields = (f'CAST(column{n} AS {it.type.compile(dialect)}) AS "{it.name}"' for n, it in enumerate(columns, 1))
    return f"SELECT {', '.join(fields)} FROM (VALUES *)"


def postgres_rows(columns: Columns) -> str:
    """JSON costs Python almost nothing to make."""
    dialect = postgresql.dialect()  # type: ignore[no-untyped-call]
    fields = (f'(r->>{n})::{it.type.compile(dialect)} AS "{it.name}"' for n, it in enumerate(columns))
    return f"SELECT {', '.join(fields)} FROM jsonb_array_elements(%s::jsonb) r"


@lru_cache(maxsize=512)
def with_values(sql: str, count: int, width: int) -> str:
    # An error ends the whole transaction, so SQLite need keep no journal to undo one statement.
    sql = re.sub("^(INSERT|UPDATE)", r"\1 OR FAIL", sql)
    return sql.replace("VALUES *", "VALUES " + ",".join(["(" + ",".join("?" * width) + ")"] * count))


@cache
def insert(table: sa.Table, replace: bool, rows: Rows | None) -> str:
    sql = f"INSERT INTO {table.name} ({_names(table.columns)}) {rows(table.columns) if rows else 'VALUES *'}"
    if not replace:
        return sql
    changes = ", ".join(f'"{it.name}" = excluded."{it.name}"' for it in table.columns if not it.primary_key)
    return f"{sql} ON CONFLICT ({_names(table.primary_key)}) DO " + (f"UPDATE SET {changes}" if changes else "NOTHING")


@cache
def update(table: sa.Table, names: tuple[str, ...], rows: Rows) -> str:
    changes = ", ".join(f'"{name}" = new."{name}"' for name in names)
    same = " AND ".join(f'{table.name}."{key.name}" = new."{key.name}"' for key in table.primary_key)
    given = rows([*table.primary_key, *(table.columns[name] for name in names)])
    return f"UPDATE {table.name} SET {changes} FROM ({given}) new WHERE {same}"


@cache
def delete(table: sa.Table, rows: Rows) -> str:
    # SQLite searches by the whole key only if its columns have types, and a text comes first.
    key = _names(sorted(table.primary_key, key=lambda column: not isinstance(column.type, sa.Text)))
    return f"DELETE FROM {table.name} WHERE ({key}) IN (SELECT {key} FROM ({rows(table.primary_key)}) given)"


def _names(columns: Columns) -> str:
    return ", ".join(f'"{column.name}"' for column in columns)
