"""A JSON Schema for each message, and the AsyncAPI document that puts them on their topics."""

import inspect
from typing import Any, NamedTuple

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from tidebell_contracts import access, applies, commands, events, history, topics
from tidebell_contracts.envelope import VERSION, CloudEvent
from tidebell_contracts.schedule_facts import ScheduleFact
from tidebell_contracts.work_item_facts import WorkItemFact
from tidebell_runtime.partitions import SCHEDULED_KEY

Schema = dict[str, Any]

DRAFT = "http://json-schema.org/draft-07/schema#"
OTHER = "OtherEvent"


class Kind(NamedTuple):
    topic: str
    data: Any
    about: str


def _about(shape: type) -> str:
    return (inspect.getdoc(shape) or "").partition("\n\n")[0].replace("\n", " ")


MESSAGES: dict[str, Kind] = {
    **{name: Kind(topics.EVENTS, shape, _about(shape)) for name, shape in events.DATA.items()},
    OTHER: Kind(topics.EVENTS, Any, "An event of any other type, from another producer or a `publish_event` step."),
    **{name: Kind(shape.TOPIC, shape, _about(shape)) for name, shape in commands.ALL.items()},
    applies.PART: Kind(topics.DEFINITIONS, applies.Part, _about(applies.Part)),
    **{name: Kind(topics.DEFINITIONS, shape, _about(shape)) for name, shape in access.ALL.items()},
    history.SCHEDULE: Kind(topics.SCHEDULE_HISTORY, history.History[ScheduleFact], "What happened to a schedule."),
    history.WORK_ITEM: Kind(topics.WORK_ITEM_HISTORY, history.History[WorkItemFact], "What happened to a work item."),
    history.DEAD_LETTER: Kind(topics.DEAD_LETTERS, history.DeadLetter, _about(history.DeadLetter)),
    history.DEAD_LETTER_RESENT: Kind(topics.DEAD_LETTERS, history.DeadLetterResent, _about(history.DeadLetterResent)),
}

KEYS = {
    topics.EVENTS: f"From a schedule, `{SCHEDULED_KEY}SCHEDULE` or `{SCHEDULED_KEY}SCHEDULE/RANGE`. From a work item, "
    "the event's subject. Through the API, the event's source. Other producers choose their own, or none.",
    topics.DEFINITIONS: "The apply's id, or the token's name.",
    topics.SCHEDULE_COMMANDS: "The schedule's name.",
    topics.SCHEDULE_HISTORY: "The schedule's name.",
    topics.WORK_ITEM_COMMANDS: "The work item's id. For an event, the event's key, or an id derived from the event.",
    topics.WORK_ITEM_HISTORY: "The work item's id.",
    topics.DEAD_LETTERS: "The topic that the message was on.",
}


class Draft7(GenerateJsonSchema):
    """The draft that both AsyncAPI and YAML editors take."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def tuple_schema(self, schema: Any) -> Schema:
        made = super().tuple_schema(schema)
        return {"items" if key == "prefixItems" else key: value for key, value in made.items()}

    def tagged_union_schema(self, schema: Any) -> Schema:
        return {"oneOf": super().tagged_union_schema(schema)["oneOf"]}


def message_schema(name: str) -> Schema:
    kind, envelope = MESSAGES[name], TypeAdapter(CloudEvent).json_schema(schema_generator=Draft7)
    data = TypeAdapter(kind.data).json_schema(schema_generator=Draft7)
    shared = {"$defs": data.pop("$defs")} if "$defs" in data else {}
    data.pop("title", None)
    if name == OTHER:
        envelope["properties"]["type"]["not"] = {"enum": list(events.DATA)}
    else:
        envelope["properties"] |= {"type": {"const": name}, "data": data}
        envelope["required"] += ["subject", "time", "tidebellversion", "data"]
    return {"$schema": DRAFT, **envelope, "title": name, "description": kind.about, **shared}


def asyncapi() -> Schema:
    channels = {topic.removeprefix("tidebell.").replace(".", "-"): topic for topic in topics.ALL}
    sent = {f"publish-{name}": {"action": "send", "channel": {"$ref": f"#/channels/{name}"}} for name in channels}
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "Tidebell",
            "version": str(VERSION),
            "description": "Every message is a CloudEvent. Readers ignore fields that they don't know, and expect "
            "a record twice. An installation's TIDEBELL_TOPIC_PREFIX goes before each address.",
        },
        "defaultContentType": "application/cloudevents+json",
        "channels": {name: _channel(topic) for name, topic in channels.items()},
        "operations": sent | {"take-events": {"action": "receive", "channel": {"$ref": "#/channels/events"}}},
    }


def _channel(topic: str) -> Schema:
    messages = {
        name: {
            "summary": kind.about,
            "payload": {
                "schemaFormat": "application/schema+json;version=draft-07",
                "schema": {"$ref": f"./schemas/{name}.json"},
            },
            "bindings": {"kafka": {"key": {"type": "string", "description": KEYS[topic]}}},
        }
        for name, kind in MESSAGES.items()
        if kind.topic == topic
    }
    ordered = {"bindings": {"kafka": {"partitions": 1}}} if topic in topics.ORDERED else {}
    return {"address": topic, **ordered, "messages": messages}
