"""The tables in a form that can be compared."""

import json

from tidebell.rebuilding.tables import FOLDED
from tidebell_work_items.core import keys

# They are numbered in the order of arrival, which differs between partitions from one reading to the next.
KEPT_EVENTS = {
    "events": "SELECT uid, type, time, schedule, time_range FROM events",
    "event_keys": "SELECT key, uid FROM event_keys JOIN events USING (number)",
    "moved_windows": "SELECT * FROM moved_windows",
}


def contents(store, *, events=True):
    queries = {
        table.name: f"SELECT {_columns(table)} FROM {table.name}" for table in FOLDED if table.name not in KEPT_EVENTS
    }
    del queries["leases"]
    queries["work_item_keys"] += f" WHERE key <> '{keys.NUDGED}'"
    queries["turns"] = "SELECT service, sequence FROM turns"
    with store.reading() as transaction:
        return {
            name: sorted(([_plain(cell) for cell in row] for row in transaction.run(query)), key=repr)
            for name, query in (queries | (KEPT_EVENTS if events else {})).items()
        }


def _columns(table):
    return ", ".join(f'"{column.name}"' for column in table.columns if column.name != "age")


def _plain(cell):
    """In JSON, 1 and 1.0 are one number."""
    return json.loads(cell, parse_int=float) if isinstance(cell, str) and cell.startswith(("{", "[")) else cell
