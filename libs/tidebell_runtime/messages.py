"""Commands and dead letters, as messages for the log."""

import base64

import structlog

from tidebell_contracts import history, topics
from tidebell_contracts.commands import Command, Request
from tidebell_contracts.envelope import encode, wrap
from tidebell_contracts.ids import derive
from tidebell_contracts.times import rfc3339
from tidebell_runtime.log import Message, Record

logger = structlog.get_logger()

KEPT_BYTES = 4 * 1024 * 1024


def command_message(command: Command, command_id: str, source: str, key: str, now: float) -> Message:
    body = wrap(command.TYPE, command_id, source, key, rfc3339(now), command)
    # What a person asks for is checked by its reader. What the matcher sends was checked as an event.
    return Message(command.TOPIC, key, body, None if isinstance(command, Request) else (command_id, command))


def dead_letter(record: Record, reason: str, source: str, now: float) -> Message:
    logger.warning("dead_letter", topic=record.topic, partition=record.partition, offset=record.offset, reason=reason)
    letter = history.DeadLetter(
        record.topic,
        record.partition,
        record.offset,
        record.key and record.key[:1000],
        base64.b64encode(record.value[:KEPT_BYTES]).decode(),
        [(name[:200], base64.b64encode((value or b"")[:4000]).decode()) for name, value in record.headers[:100]],
        len(record.value) > KEPT_BYTES,
        reason,
    )
    letter_id = derive(record.topic, str(record.partition), str(record.offset))
    value = encode(history.DEAD_LETTER, letter_id, source, record.topic, rfc3339(now), letter)
    return Message(topics.DEAD_LETTERS, record.topic, value)
