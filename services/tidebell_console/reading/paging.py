"""Lists are paged by key, so that a late page costs what the first does."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any, Literal, TypeVar

from tidebell_catalog.catalog import View
from tidebell_console.errors import BadInput
from tidebell_contracts import api
from tidebell_contracts.applies import Kind
from tidebell_contracts.times import rfc3339
from tidebell_runtime.store import Row, Transaction

T = TypeVar("T")


@dataclass
class Paging:
    limit: int = 100
    cursor: str | None = None
    order: Literal["newest", "oldest"] = "newest"


def numbered(
    transaction: Transaction, select: str, tests: dict[str, Any], paging: Paging
) -> tuple[list[Row], str | None]:
    """`select` has the row's number first. `tests` maps conditions with one `?` to values; None leaves one out."""
    newest = paging.order == "newest"
    if paging.cursor is not None:
        if not paging.cursor.isascii() or not paging.cursor.isdecimal() or len(paging.cursor) > 18:
            raise BadInput(f"{paging.cursor!r} is not a cursor of this list")
        tests = tests | {"number < ?" if newest else "number > ?": int(paging.cursor)}
    given = {test: value for test, value in tests.items() if value is not None}
    sql = f"{select} WHERE {' AND '.join(given) or '1 = 1'} ORDER BY number {'DESC' if newest else ''} LIMIT ?"
    rows = transaction.run(sql, *given.values(), paging.limit + 1)
    return rows[: paging.limit], str(rows[paging.limit - 1][0]) if len(rows) > paging.limit else None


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
