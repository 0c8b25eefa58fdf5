"""Lists are paged by key, so that a late page costs what the first does."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any, Literal, TypeVar

from tidebell_catalog.catalog import View
from tidebell_console.errors import BadCursor
from tidebell_contracts import api
from tidebell_contracts.applies import Kind
from tidebell_contracts.times import rfc3339
from tidebell_runtime.store import Row, Transaction

T = TypeVar("T")

COMMON = 200_000
NEAR = 10_000


@dataclass
class Paging:
    limit: int = 100
    cursor: str | None = None
    order: Literal["newest", "oldest"] = "newest"


@dataclass
class Period:
    column: str
    since: float | None
    until: float | None

    @property
    def bounded(self) -> bool:
        return (self.since, self.until) != (None, None)

    @property
    def edges(self) -> tuple[float, float]:
        return -math.inf if self.since is None else self.since, math.inf if self.until is None else self.until


def numbered(
    transaction: Transaction, select: str, equal: dict[str, str | None], period: Period, paging: Paging
) -> tuple[list[Row], str | None]:
    """`select` has the row's number first and its table last. `equal` maps columns to values; None leaves one out.

    Left to choose, a database may walk a million rows to find that none passes two filters. So the query is given one
    index, that of the rarest value, and a period is first turned into a stretch of numbers.
    """
    table, newest = select.split()[-1], paging.order == "newest"
    given = {column: value for column, value in equal.items() if value is not None}
    counting = "SELECT count(*) FROM (SELECT 1 FROM {} WHERE {} = ? LIMIT ?) some_of_them"
    columns = list(given)
    if len(columns) > 1:
        columns.sort(key=lambda it: transaction.one(counting.format(table, it), given[it], COMMON))
    # No index serves an expression.
    tests: dict[str, Any] = {f"{it} = ?" if it == columns[0] else f"{it} || '' = ?": given[it] for it in columns}
    if period.bounded:
        tests |= {f"{period.column} + 0 >= ?": period.edges[0], f"{period.column} + 0 <= ?": period.edges[1]}
    sql = f"{select} WHERE {' AND '.join([*tests, 'number BETWEEN ? AND ?'])} ORDER BY number {'DESC' * newest} LIMIT ?"
    rows: list[Row] = []
    for low, high in _stretches(transaction, table, period, paging):
        if len(rows := transaction.run(sql, *tests.values(), low, high, paging.limit + 1)) > paging.limit:
            return rows[: paging.limit], str(rows[paging.limit - 1][0])
    return rows, None


def _stretches(transaction: Transaction, table: str, period: Period, paging: Paging) -> Iterator[tuple[int, int]]:
    """Of numbers to look in, until one fills the page. The last holds every row that is wanted."""
    newest = paging.order == "newest"
    low, high = (transaction.one(f"SELECT {end}(number) FROM {table}") or 0 for end in ("min", "max"))
    if (cursor := paging.cursor) is not None:
        if not cursor.isascii() or not cursor.isdecimal() or len(cursor) > 18:
            raise BadCursor(cursor)
        low, high = (low, min(high, int(cursor) - 1)) if newest else (max(low, int(cursor) + 1), high)
    if period.bounded:
        # Finding a long period's ends reads much of an index, and its page is usually near at hand.
        yield (max(low, high - NEAR), high) if newest else (low, min(high, low + NEAR))
        sql = f"SELECT min(number + 0), max(number + 0) FROM {table} WHERE {period.column} BETWEEN ? AND ?"
        [(first, last)] = transaction.run(sql, *period.edges)
        low, high = max(low, first or 0), min(high, last or -1)
    yield low, high


@lru_cache(maxsize=8)
def sorted_names(view: View, kind: Kind) -> list[str]:
    return sorted(view.names(kind))


def by_name(
    names: list[str], paging: Paging, describe: Callable[[list[str]], list[T]], search: str | None = None
) -> api.Page[T]:
    """`names` are sorted."""
    rest, wanted = islice(names, bisect_right(names, paging.cursor or ""), None), (search or "").casefold()
    page = list(islice((name for name in rest if wanted in name.casefold()), paging.limit + 1))
    return api.Page(items=describe(page[: paging.limit]), next=page[-2] if len(page) > paging.limit else None)


def time_of(instant: float | None) -> str | None:
    return None if instant is None else rfc3339(instant)
