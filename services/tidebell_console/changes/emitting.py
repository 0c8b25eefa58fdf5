"""Publishes other people's events."""

from collections.abc import Sequence
from typing import Any, cast

import orjson

from schedule_core import Problem
from tidebell_catalog.problems import refuse_any
from tidebell_contracts import topics
from tidebell_contracts.envelope import MAX_EVENT_BYTES, CloudEvent, Unreadable, decode_event
from tidebell_contracts.events import is_ours
from tidebell_contracts.ids import event_uid
from tidebell_runtime.log import Message
from tidebell_runtime.service import Runtime
from tidebell_work_items.kept_events import KeptEvents

MAX_PROBLEMS = 10
OUR_SOURCES = "/tidebell/"
_OUR_FIELDS = frozenset(key for key in CloudEvent.__annotations__ if key.startswith("tidebell"))


def emit(runtime: Runtime, values: Sequence[bytes]) -> int:
    """All of them or none. A problem's `line` counts the values from 1."""
    version, messages, problems = runtime.definitions.catch_up().version, [], []
    for line, value in enumerate(values, 1):
        try:
            if value.strip() and (message := _message(runtime, decode_event(value), version)):
                messages.append(message)
        except Unreadable as error:
            problems.append(Problem((), str(error), line=line))
            if len(problems) == MAX_PROBLEMS:
                break
    refuse_any(problems)
    runtime.log.publish(messages)
    return sum(1 for value in values if value.strip())


def _message(runtime: Runtime, event: CloudEvent, version: int) -> Message | None:
    if is_ours(event["type"]) or event["source"].startswith(OUR_SOURCES):
        # A forged end would take computers out of maintenance mode. A repeat of a real one changes nothing.
        with runtime.store.reading() as transaction:
            if KeptEvents(transaction).known([event_uid(event["source"], event["id"])]):
                return None
        if not is_ours(event["type"]):
            # With a coming occurrence's id, it would make the real event pass for a repeat.
            raise Unreadable(f"sources that begin with {OUR_SOURCES} are Tidebell's own; choose another")
        raise Unreadable(f"only Tidebell raises {event['type']}; `run-now` raises a schedule's event")
    theirs = cast(dict[str, Any], event)
    for key in _OUR_FIELDS.intersection(theirs):
        del theirs[key]
    theirs["tidebellcatalog"] = version
    text = orjson.dumps(theirs)
    if len(text) > MAX_EVENT_BYTES:
        raise Unreadable(f"the event would have {len(text):,} bytes, and the limit is {MAX_EVENT_BYTES:,}")
    return Message(topics.EVENTS, event["source"], text, theirs)
