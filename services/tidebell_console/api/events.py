"""Publishing and listing events."""

import orjson
from fastapi import APIRouter, Request
from starlette.concurrency import run_in_threadpool

from tidebell_console.access import needs
from tidebell_console.api.common import Name, Paged, System, instant
from tidebell_console.changes.emitting import emit
from tidebell_console.errors import BadInput
from tidebell_console.reading import events as reading
from tidebell_contracts import api

router = APIRouter(tags=["events"])

MAX_EVENTS_AT_ONCE = 200_000
MAX_ARRAY_BYTES = 8 * 1024 * 1024

_BODIES = {
    "application/cloudevents+json": {"schema": {"type": "object", "required": ["specversion", "id", "source", "type"]}},
    "application/cloudevents-batch+json": {"schema": {"type": "array", "items": {"type": "object"}}},
    "application/x-ndjson": {"schema": {"type": "string"}},
}


@router.post("/events", openapi_extra=needs("emit") | {"requestBody": {"required": True, "content": _BODIES}})
async def publish(request: Request, system: System) -> api.Emitted:
    """One CloudEvent, an array of them, or one a line; all or none. They are durable when this returns."""
    body = (await request.body()).removeprefix(b"\xef\xbb\xbf")
    lines = "ndjson" in request.headers.get("content-type", "")
    if lines and body.count(b"\n") > MAX_EVENTS_AT_ONCE:
        raise BadInput(f"a request has at most {MAX_EVENTS_AT_ONCE:,} lines; send the events in several")
    if not lines and len(body) > MAX_ARRAY_BYTES:
        raise BadInput(f"a JSON body has at most {MAX_ARRAY_BYTES:,} bytes; send larger batches one event a line")
    count = await run_in_threadpool(lambda: emit(system, body.split(b"\n") if lines else _elements(body)))
    return api.Emitted(count=count)


def _elements(body: bytes) -> list[bytes]:
    if not body.lstrip().startswith(b"["):
        return [body.strip() or b"null"]
    try:
        return [orjson.dumps(element) for element in orjson.loads(body)]
    except (orjson.JSONDecodeError, orjson.JSONEncodeError) as error:
        raise BadInput(f"not a JSON array of events: {error}") from None


@router.get("/events")
def list_events(
    system: System,
    paging: Paged,
    type: Name | None = None,
    schedule: Name | None = None,
    range: Name | None = None,
    since: Name | None = None,
    until: Name | None = None,
) -> api.Page[api.Event]:
    with system.store.reading() as transaction:
        return reading.events(transaction, paging, type, schedule, range, instant(since), instant(until))


@router.get("/events/{uid}")
def show_event(uid: Name, system: System) -> api.Event:
    with system.store.reading() as transaction:
        return reading.event(transaction, uid)
