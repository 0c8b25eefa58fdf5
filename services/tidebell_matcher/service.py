"""Turns each record of `tidebell.events` into one command for the work-item service, or into a dead letter."""

from collections.abc import Callable, Sequence

import structlog

from tidebell_contracts import events, topics
from tidebell_contracts.commands import HandleEvent
from tidebell_contracts.envelope import Unreadable, decode_event
from tidebell_contracts.ids import event_uid
from tidebell_contracts.times import rfc3339
from tidebell_matcher.decide import Matcher
from tidebell_runtime.definitions import Definitions
from tidebell_runtime.log import Message, Record, Unreachable
from tidebell_runtime.messages import command_message, dead_letter
from tidebell_runtime.service import Duty, Runtime, Service
from tidebell_runtime.turn import Turn

logger = structlog.get_logger()


class Matching:
    """Holds no state of its own, so Faust, the embedded loop and a simulation can all feed it."""

    def __init__(self, definitions: Definitions) -> None:
        self._definitions = definitions
        self._matcher = Matcher(definitions.catalog)
        self._caught_up = False

    def __call__(self, records: list[Record]) -> list[Message]:
        self._caught_up = False
        return [self._message(record) for record in records]

    def _message(self, record: Record) -> Message:
        try:
            command = self._command(record)
            uid = event_uid(command.event["source"], command.event["id"])
            message = command_message(command, uid, events.MATCHER, (record.key or uid)[:512], record.time)
            # The limits on an event and on attributes leave room for one start.
            if len(command.starts) > 1 and len(message.value) > topics.MAX_RECORD_BYTES // 4:
                raise Unreadable(f"its {len(command.starts):,} work items and their attributes do not fit one message")
        except Unreachable:
            raise
        except Exception as error:
            if not isinstance(error, Unreadable):
                logger.exception("matching_failed", offset=record.offset)
            return dead_letter(record, str(error) or repr(error), events.MATCHER, record.time)
        return message

    def _command(self, record: Record) -> HandleEvent:
        if (event := record.content) is None:
            events.check_data(event := decode_event(record.value, record.headers))
        event["time"] = event.get("time") or rfc3339(record.time)
        version = event.get("tidebellcatalog")
        if version is None or not self._definitions.has(version):
            # Every apply that the log took before this batch has to be known.
            if not self._caught_up:
                self._definitions.catch_up()
                self._caught_up = True
            version = self._definitions.catalog.version_at(record.time)
        return HandleEvent(
            event=event,
            logged_at=record.time,
            partition=record.partition,
            offset=record.offset,
            catalog=version,
            starts=self._matcher.starts(event, version, record.time),
        )


class MatcherService(Service):
    """The matcher of the embedded mode. In a cluster, `faust_app` stands in its place."""

    NAME = "matcher"
    SOURCE = events.MATCHER
    READS = topics.EVENTS

    def __init__(self, runtime: Runtime, wake: Callable[[], None]) -> None:
        super().__init__(runtime, wake)
        self._matching = Matching(self.definitions)

    def duties(self) -> Sequence[Duty]:
        return [self._match]

    def _match(self, turn: Turn, limit: int) -> bool:
        records = self.take(turn, limit)
        turn.messages += self._matching(records)
        return len(records) == limit
