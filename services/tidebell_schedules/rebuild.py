"""Writes the schedule service's history to its tables again."""

from msgspec.json import Decoder

from tidebell_contracts.history import Answered
from tidebell_contracts.schedule_facts import ScheduleFact
from tidebell_runtime.store import Transaction
from tidebell_schedules import ledger

_FACTS = Decoder(list[ScheduleFact])


def fold(transaction: Transaction, records: list[tuple[str, int, float, bytes]]) -> list[tuple[str, float, Answered]]:
    """Each record is a schedule's name, a sequence number, a time and facts. Gives the answers among them."""
    read = [(name, sequence, at, _FACTS.decode(text)) for name, sequence, at, text in records]
    ledger.Ledger(transaction).write([(name, sequence, facts) for name, sequence, _, facts in read])
    return [(name, at, facts[0]) for name, _, at, facts in read if isinstance(facts[0], Answered)]
