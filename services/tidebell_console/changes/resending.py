"""Sends a dead letter to its topic again, as it was. Ids are derived, so doing so twice starts nothing twice."""

import uuid
from base64 import b64decode

from tidebell_console.errors import Refused
from tidebell_console.reading.dead_letters import letter
from tidebell_contracts import api, events, history, topics
from tidebell_contracts.envelope import encode
from tidebell_contracts.times import rfc3339
from tidebell_runtime.log import Message, Record
from tidebell_runtime.service import Runtime

# Not the definitions: whoever may send a letter again need not be allowed to apply.
_TAKEN_AGAIN = (topics.EVENTS, topics.SCHEDULE_COMMANDS, topics.WORK_ITEM_COMMANDS)


def resend(runtime: Runtime, letter_id: str, actor: str, reason: str) -> api.Answer:
    found = letter(runtime.log, letter_id)
    topic = found["topic"]
    if topic not in _TAKEN_AGAIN:
        raise Refused(f"only events and commands are sent again, and this is from {topic}; use `tidebell apply`")
    if found["cut"]:
        raise Refused("the message was too large to keep whole, so it can't be sent again")
    try:
        value, headers = b64decode(found["value"]), [(name, b64decode(text)) for name, text in found["headers"]]
    except ValueError:
        raise Refused("the dead letter's content is not base64") from None
    runtime.log.send_again(Record(topic, found["partition"], found["offset"], 0, found["key"], value, headers))
    # Afterwards, so that a crash never leaves a letter marked and unsent.
    note, now = history.DeadLetterResent(letter_id, topic, actor, reason), rfc3339(runtime.clock())
    text = encode(history.DEAD_LETTER_RESENT, uuid.uuid4().hex, events.CONSOLE, topic, now, note)
    runtime.log.publish([Message(topics.DEAD_LETTERS, topic, text)])
    return api.Answer(message=f"Sent {letter_id} to {topic} again.", result={"id": letter_id, "topic": topic})
