"""What the two history topics share, and the dead letters."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from msgspec import field

from tidebell_contracts.structs import Fact

F = TypeVar("F")

SCHEDULE = "Schedule.History"
WORK_ITEM = "WorkItem.History"
DEAD_LETTER = "Tidebell.DeadLetter"
DEAD_LETTER_RESENT = "Tidebell.DeadLetterResent"


@dataclass
class History(Generic[F]):
    """What happened to the message's subject at one instant.

    `sequence` counts a topic's records from 1 with no gaps, so a reader drops any that it has seen.
    The last record of a transaction has `positions`, the offsets of the commands that come next, and `catalog`,
    the last apply that the service has wholly acted on.
    """

    sequence: int
    at: float
    facts: list[F]
    positions: dict[int, int] | None = None
    catalog: int | None = None


class Answered(Fact):
    """The outcome of a person's command."""

    command_id: str
    command: str
    actor: str
    reason: str
    accepted: bool
    message: str
    result: dict[str, Any] = field(default_factory=dict)


@dataclass
class DeadLetter:
    """A message that could not be read or acted on. `value` and the headers' values are in base64."""

    topic: str
    partition: int
    offset: int
    key: str | None
    value: str
    headers: list[tuple[str, str]]
    cut: bool
    reason: str


@dataclass
class DeadLetterResent:
    """Someone sent the dead letter with the id `letter` to its topic again."""

    letter: str
    topic: str
    actor: str
    reason: str
