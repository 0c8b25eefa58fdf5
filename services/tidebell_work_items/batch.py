"""All the work items of one turn: lets them and their events and claims find each other, then writes them at once."""

import math
from collections.abc import Iterable
from itertools import filterfalse
from typing import NamedTuple

from tidebell_contracts import commands, events, topics
from tidebell_contracts.envelope import encode
from tidebell_contracts.ids import derive, work_item_id
from tidebell_contracts.times import rfc3339
from tidebell_runtime.log import Message
from tidebell_runtime.messages import command_message
from tidebell_runtime.turn import Turn
from tidebell_work_items.core import admission, interpreter, keys, waking
from tidebell_work_items.core.run import Publication, Run, Surroundings
from tidebell_work_items.core.waking import Arrival
from tidebell_work_items.filing import Filing
from tidebell_work_items.kept_events import KeptEvents
from tidebell_work_items.ledger import Ledger, Stored

WAKES_AT_ONCE = 2000
ROUNDS_AT_ONCE = 20
OVERLAP_LOOKS_AT = 50


class Books(NamedTuple):
    """All that the service stores, as one turn sees it."""

    ledger: Ledger
    filing: Filing
    events: KeptEvents


class Batch:
    def __init__(self, turn: Turn, books: Books, around: Surroundings) -> None:
        self._turn = turn
        self._ledger, self._filing, self._events = books
        self.around = around
        self.runs: dict[int, Run] = {}
        self._stored: dict[int, Stored] = {}
        self._unfiled: dict[int, Run] = {}
        self._awaited_before: dict[str, bool] = {}
        # Each ticket comes with a history record, so the history's sequence never falls behind them.
        self._ticket = turn.sequence

    def ticket(self) -> int:
        self._ticket += 1
        return self._ticket

    def load(self, numbers: Iterable[int]) -> list[Run]:
        wanted, runs = dict.fromkeys(numbers), self.runs
        for stored in self._ledger.load(list(filterfalse(runs.__contains__, wanted))):
            number = stored.item.number
            runs[number], self._stored[number] = Run(stored.item, self.around), stored
        return list(filter(None, map(runs.get, wanted)))

    def advance(self, runs: Iterable[Run]) -> None:
        for run in runs:
            interpreter.advance(run)
            self._unfiled[run.item.number] = run

    def handle(self, handled: list[commands.HandleEvent]) -> None:
        arrivals = self._events.keep(handled, self.around.view.catalog)
        self._deliver(arrivals)
        if missed := [a.command.event["data"] for a in arrivals if a.command.event["type"] == events.MISSED]:
            self._filing.nudge([keys.EXPECTS + data["schedule_name"] for data in missed])
        starts = {work_item_id(a.uid, start.workflow): (start, a) for a in arrivals for start in a.command.starts}
        # An event is forgotten in time, and its work items outlast it.
        for known in self._ledger.numbers_of(list(starts)) if starts else ():
            del starts[known]
        for item_id, (start, arrival) in starts.items():
            run = admission.create(item_id, self.ticket(), start, arrival, self.around)
            self.runs[run.item.number], self._stored[run.item.number] = run, self._ledger.add(run.item)
            self.advance([run])

    def look_back(self, runs: list[Run]) -> list[Run]:
        """Offers their waits the events that came before. Gives the runs that were woken."""
        since: dict[str, float] = {}
        waiting = [(run, branch, wait, wait.key or "") for run in runs for branch, wait in waking.waiting(run)]
        for _, _, wait, key in waiting:
            since[key] = min(waking.looks_back_to(wait), since.get(key, math.inf))
        past, woken = self._events.past(since), {}
        for run, branch, wait, key in (each for each in waiting if each[3] in past):
            unspent = [uid for uid in past[key] if not waking.is_spent(run, wait, uid)]
            if any(waking.offer(run, branch, wait, arrival) for arrival in self._events.arrivals(key, unspent)):
                woken[run.item.number] = run
        for run in runs:
            run.new_wait = False
        return list(woken.values())

    def settle(self) -> None:
        """Goes on until no wait can be ended and no queued work item can begin."""
        claims: set[str] = set()
        judged: set[int] = set()
        rounds = 0
        while self._unfiled:
            if (rounds := rounds + 1) > ROUNDS_AT_ONCE:
                self.around.budget = 0
            runs, self._unfiled = list(self._unfiled.values()), {}
            if woken := self.look_back([run for run in runs if run.new_wait]):
                self.advance(woken)
                runs = [run for run in runs if run.item.number not in self._unfiled]
            claims |= self._file(runs)
            if not self._unfiled and claims:
                self._admit(claims)
                claims = set()
            if not self._unfiled:
                self._skip_overlaps(judged)

    def commit(self) -> bool:
        """True if any hold changed."""
        turn, runs = self._turn, self.runs
        holds_changed = self._ledger.commit(turn, [(self._stored[number], run.facts) for number, run in runs.items()])
        turn.messages += map(self._published, self.around.publications)
        turn.messages += self._news_for_schedules()
        return holds_changed

    def _deliver(self, arrivals: list[Arrival]) -> None:
        if not (wanted := list({key for arrival in arrivals for key in arrival.keys})):
            return
        waiters: dict[str, list[int]] = {}
        if len(rows := self._filing.under_any(wanted, WAKES_AT_ONCE + 1)) > WAKES_AT_ONCE:
            # Too many for one transaction, so they come for their events over the next turns.
            self._filing.nudge(wanted)
            self._turn.due = self._turn.now
            return
        if not rows:
            return
        for key, number in rows:
            waiters.setdefault(key, []).append(number)
        self.load(sorted(number for _, number in rows))
        woken: dict[int, Run] = {}
        for arrival in arrivals:
            numbers = [number for key in arrival.keys if key in waiters for number in waiters[key]]
            for number in sorted(set(numbers)) if len(numbers) > 1 else numbers:
                run = self.runs[number]
                for branch, wait in waking.waiting(run):
                    if waking.offer(run, branch, wait, arrival):
                        woken[number] = run
        self.advance(woken.values())

    def _file(self, runs: list[Run]) -> set[str]:
        """Gives the claims whose queues changed, or were asked to look again."""
        stored = [self._stored[run.item.number] for run in runs]
        touched = self._filing.file(stored, self._note_awaited)
        claims = {key for key in touched if key.startswith(keys.CLAIM)}
        for run in runs:
            if (item := run.item).queued and not item.began and not item.ended:
                claims.update(map(keys.claim, item.queued.claims))
        return claims

    def _note_awaited(self, touched: set[str]) -> None:
        if new := [key for key in touched if key.startswith(keys.AWAITS) and key not in self._awaited_before]:
            self._awaited_before |= {k: n is not None for k, n in self._filing.first_under(new).items()}

    def _admit(self, claims: set[str]) -> None:
        first = self._filing.first_under(claims)
        heads = self.load(sorted(number for number in first.values() if number is not None))
        queued = [
            (run, set(map(keys.claim, q.claims))) for run in heads if (q := run.item.queued) and not run.item.began
        ]
        first |= self._filing.first_under({key for _, needs in queued for key in needs} - claims)
        for run, needs in queued:
            if all(first[key] == run.item.number for key in needs):
                admission.begin(run)
                self.advance([run])

    def _skip_overlaps(self, judged: set[int]) -> None:
        for run in [run for number, run in self.runs.items() if run.item.queued and number not in judged]:
            if self._stored[run.item.number].progress is None and (claim := admission.overlap_claim(run)):
                judged.add(run.item.number)
                ahead = self._filing.ahead_of(keys.claim(claim), run.item.ticket, OVERLAP_LOOKS_AT)
                admission.skip_if_overlapping(run, (other.item for other in self.load(ahead)))
                if run.item.ended:
                    self._unfiled[run.item.number] = run
                    # At once, or a burst of skipped ones would hide the holder from those behind them.
                    self._filing.change([(keys.claim(claim), run.item.ticket)], [])

    def _published(self, publication: Publication) -> Message:
        item, kind, event_id, subject, data, fork = publication
        marks = {"tidebellcatalog": self.around.view.version, "tidebellchain": admission.chain_after(item, fork=fork)}
        value = encode(kind, event_id, events.WORK_ITEMS, subject, rfc3339(self._turn.now), data, **marks)
        return Message(topics.EVENTS, subject, value)

    def _news_for_schedules(self) -> Iterable[Message]:
        turn = self._turn
        for key, number in self._filing.first_under(self._awaited_before).items():
            if (awaited := number is not None) != self._awaited_before[key]:
                name = key.removeprefix(keys.AWAITS)
                news = commands.Await(schedule=name, awaited=awaited, since=turn.now, sequence=turn.sequence)
                yield command_message(news, derive(key, str(turn.sequence)), events.WORK_ITEMS, name, turn.now)
