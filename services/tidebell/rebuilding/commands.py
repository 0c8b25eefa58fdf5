"""Reads back the matcher's commands, which are where the kept events come from."""

import heapq
from collections.abc import Iterator
from operator import attrgetter

from tidebell_console.reading.dead_letters import letters_in
from tidebell_console.reading.matches import match_in
from tidebell_contracts import topics
from tidebell_contracts.commands import HandleEvent
from tidebell_runtime.log import Log, Positions, Record


class Matches:
    def __init__(self, log: Log) -> None:
        self._log = log
        self.matched: dict[int, int] = {}
        """How far the matcher had read the events, once `taken` has been read to its end."""
        self._set_aside: set[tuple[int, int]] = set()
        for _, letter in letters_in(log):
            if letter.topic == topics.EVENTS:
                self._note(letter.partition, letter.offset)
            elif letter.topic == topics.WORK_ITEM_COMMANDS:
                self._set_aside.add((letter.partition, letter.offset))

    def taken(self, positions: Positions) -> Iterator[HandleEvent]:
        """Those before `positions`, in the order of the log's clock. The service will take the rest itself."""
        partitions = [self._partition(number, positions) for number in self._log.heads(topics.WORK_ITEM_COMMANDS)]
        for record in heapq.merge(*partitions, key=attrgetter("time")):
            if command := match_in(record):
                self._note(command.partition, command.offset)
                place = record.partition, record.offset
                if record.offset < positions.get(record.partition, 0) and place not in self._set_aside:
                    yield command

    def _partition(self, number: int, positions: Positions) -> Iterator[Record]:
        records = self._log.read(topics.WORK_ITEM_COMMANDS, {**positions, number: 0})
        return (record for record in records if record.partition == number)

    def _note(self, partition: int, offset: int) -> None:
        self.matched[partition] = max(offset + 1, self.matched.get(partition, 0))
