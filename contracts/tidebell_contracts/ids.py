"""Ids are derived from what they name, so doing a thing twice gives the same id twice."""

from hashlib import blake2b

_EMPTY = blake2b(digest_size=12)


def derive(*parts: str) -> str:
    """No part may hold a NUL, which is why names and event ids may not."""
    digest = _EMPTY.copy()
    digest.update("\0".join(parts).encode())
    return digest.hexdigest()


def occurrence_id(schedule: str, timetable: str, range_name: str, instant: float) -> str:
    """The id of a plain occurrence's event, or of a window given its start."""
    return derive(schedule, timetable, range_name, str(int(instant)))


def event_uid(source: str, event_id: str) -> str:
    return derive(source, event_id)


def work_item_id(uid: str, workflow: str) -> str:
    return derive(uid, workflow)
