"""CloudEvents 1.0 in JSON: the envelope of every message on every topic."""

import base64
from collections.abc import Sequence
from typing import Annotated, Any, NotRequired, TypeVar

import orjson
from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from tidebell_contracts.structs import to_json
from tidebell_contracts.times import instant_of

T = TypeVar("T")

VERSION = 1
MAX_EVENT_BYTES = 256 * 1024
MAX_DEPTH = 64


class Unreadable(ValueError):
    """A message that no retry will make sense of. The text says why."""


class Newer(Unreadable):
    """A message that a later Tidebell could read."""


def _checked_time(text: str) -> str:
    instant_of(text)
    return text


Label = Annotated[str, Field(min_length=1, max_length=512, pattern=r"^[^\x00-\x1f]*$")]
Time = Annotated[str, AfterValidator(_checked_time), Field(json_schema_extra={"format": "date-time"})]


@with_config(ConfigDict(extra="allow"))
class CloudEvent(TypedDict):
    specversion: Annotated[str, Field(pattern=r"^1\.0$")]
    id: Label
    source: Label
    type: Label
    subject: NotRequired[str | None]
    time: NotRequired[Time | None]
    data: NotRequired[Any]
    tidebellversion: NotRequired[Annotated[int, Field(description="The version of Tidebell's message format.")]]
    tidebellcatalog: NotRequired[Annotated[int, Field(ge=0, description="The apply that the event is judged by.")]]
    tidebellchain: NotRequired[Annotated[str, Field(description="Marks of the workflows that led to the event.")]]
    tidebellworkflow: NotRequired[Annotated[str, Field(description="The one workflow that a manual run starts.")]]


_CLOUD_EVENT = TypeAdapter(CloudEvent)


def encode(kind: str, message_id: str, source: str, subject: str, time: str, data: Any, **extensions: Any) -> bytes:
    return to_json(wrap(kind, message_id, source, subject, time, data) | extensions)


def wrap(kind: str, message_id: str, source: str, subject: str, time: str, data: Any) -> dict[str, Any]:
    return {
        "specversion": "1.0",
        "type": kind,
        "id": message_id,
        "source": source,
        "subject": subject,
        "time": time,
        "tidebellversion": VERSION,
        "data": data,
    }


def decode(value: bytes) -> CloudEvent:
    """One of Tidebell's own messages."""
    return _validated(_json(value))


def decode_event(value: bytes, headers: Sequence[tuple[str, bytes]] = ()) -> CloudEvent:
    """Anyone's event, in structured mode or in the binary mode of the Kafka binding."""
    binary = bool(headers) and any(name == "ce_specversion" for name, _ in headers)
    size = len(value) + (sum(len(name) + len(raw or b"") for name, raw in headers) if binary else 0)
    if size > MAX_EVENT_BYTES:
        raise Unreadable(f"the event has {size:,} bytes, and the limit is {MAX_EVENT_BYTES:,}")
    fields = _from_binary_mode(value, headers) if binary else _json(value)
    if value.count(b"{") + value.count(b"[") > MAX_DEPTH and too_deep(fields):
        raise Unreadable(f"the event nests more than {MAX_DEPTH} levels deep")
    return _validated(fields)


def read(adapter: TypeAdapter[T], value: Any, what: str) -> T:
    try:
        return adapter.validator.validate_python(value)  # type: ignore[no-any-return]
    except ValidationError as error:
        faults = error.errors(include_url=False, include_input=False)[:3]
        causes = "; ".join(f"{'.'.join(map(str, f['loc']))}: {f['msg']}".removeprefix(": ") for f in faults)
        raise Unreadable(f"not {what}: {causes[:1000]}") from None


def too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [v for c in level if isinstance(c, dict | list) for v in (c.values() if isinstance(c, dict) else c)]
        if not level:
            return False
    return True


def _validated(fields: Any) -> CloudEvent:
    event = read(_CLOUD_EVENT, fields, "a CloudEvent")
    if event.get("tidebellversion", VERSION) > VERSION:
        raise Newer(f"written in message format {event['tidebellversion']} by a newer Tidebell; upgrade this one")
    return event


def _json(value: bytes) -> Any:
    try:
        return orjson.loads(value)
    except orjson.JSONDecodeError as error:
        raise Unreadable(f"not JSON: {error}") from None


def _from_binary_mode(value: bytes, headers: Sequence[tuple[str, bytes]]) -> dict[str, Any]:
    text = {name: (raw or b"").decode(errors="replace") for name, raw in headers}
    fields: dict[str, Any] = {name[3:]: raw for name, raw in text.items() if name.startswith("ce_")}
    if content_type := text.get("content-type"):
        fields["datacontenttype"] = content_type
    if value and "json" in (content_type or "json").lower():
        fields["data"] = _json(value)
    elif value:
        fields["data_base64"] = base64.b64encode(value).decode()
    return fields
