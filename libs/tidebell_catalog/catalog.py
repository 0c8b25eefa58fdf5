"""The fold of `tidebell.definitions`: every definition as it stood after every apply."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from operator import attrgetter, itemgetter

import orjson
from pydantic import TypeAdapter

from schedule_core import Body, Schedule, Timetables, parse_duration
from tidebell_catalog.problems import unknown
from tidebell_catalog.references import Reference, references
from tidebell_catalog.workflows import Shape, Workflow
from tidebell_contracts import applies, envelope
from tidebell_contracts.applies import KINDS, Apply, Entry, Kind, Part
from tidebell_contracts.times import instant_of

_PART = TypeAdapter(Part)
_APPLY = TypeAdapter(Apply)


@dataclass
class Applied:
    version: int
    id: str
    at: float
    logged_at: float
    apply: Apply
    timetables_version: int


class Catalog:
    """It only grows, so a view of one version can be read on any thread while later ones are folded in."""

    def __init__(self) -> None:
        self.applies: list[Applied] = []
        self.version = 0
        self.revisions: dict[str, dict[int, Body]] = defaultdict(dict)
        self.shapes: dict[str | None, set[Shape]] = {}
        """By event type, how the waits of every revision correlate."""
        self._entries: dict[Kind, dict[str, list[tuple[int, Entry]]]] = {kind: {} for kind in KINDS}
        self._ever_referring: dict[Reference, set[Reference]] = defaultdict(set)
        self._ever_pending: set[str] = set()
        self._parts: dict[str, dict[int, str]] = defaultdict(dict)
        self.at = lru_cache(maxsize=16)(lambda version: View(self, version))
        self.workflow = lru_cache(maxsize=4096)(lambda name, revision: Workflow(self.revisions[name][revision]))

    @property
    def latest(self) -> "View":
        return self.at(self.version)

    def history(self, kind: Kind, name: str) -> list[tuple[int, Entry]]:
        """Each apply that touched a definition, by its number."""
        return list(self._entries[kind].get(name, ()))

    def version_at(self, instant: float) -> int:
        return bisect_right(self.applies, instant, key=attrgetter("logged_at"))

    def fold(self, value: bytes, logged_at: float) -> None:
        """Takes the topic's next record, or raises Unreadable and stays as it was."""
        message = envelope.decode(value)
        part, apply_id = envelope.read(_PART, message.get("data"), f"a {applies.PART}"), message.get("subject") or ""
        parts = self._parts[apply_id]
        parts[part.part] = part.text
        if len(parts) < part.parts:
            return
        del self._parts[apply_id]
        try:
            apply = _APPLY.validate_python(orjson.loads("".join(parts[n] for n in range(part.parts))))
            if apply.base == self.version:
                self.add(apply_id, instant_of(message.get("time") or ""), logged_at, apply)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise envelope.Unreadable(f"not an apply: {str(error)[:500]}") from None

    def add(self, apply_id: str, at: float, logged_at: float, apply: Apply) -> None:
        version = self.version + 1
        named = [references(e.kind, e.body) | references(e.kind, e.pending) for e in apply.entries]
        shapes = [Workflow(e.body).shapes for e in apply.entries if e.body and _waits_for_events(e)]
        for entry, targets in zip(apply.entries, named, strict=True):
            self._entries[entry.kind].setdefault(entry.name, []).append((version, entry))
            for target in targets:
                self._ever_referring[target].add((entry.kind, entry.name))
            if entry.pending:
                self._ever_pending.add(entry.name)
            if entry.body and entry.revision:
                self.revisions[entry.name].setdefault(entry.revision, entry.body)
        for shape in set().union(*shapes):
            self.shapes[shape[0]] = self.shapes.get(shape[0], set()) | {shape}
        last = self.applies[-1] if self.applies else None
        changed = any(entry.kind == "timetables" for entry in apply.entries)
        timetables = version if changed else last.timetables_version if last else 0
        logged_at = max(logged_at, last.logged_at) if last else logged_at
        self.applies.append(Applied(version, apply_id, at, logged_at, apply, timetables))
        self.version = version


class View:
    """The catalog at one version, or as it would be with `planned` entries on top."""

    def __init__(self, catalog: Catalog, version: int, planned: Iterable[Entry] = ()) -> None:
        self.catalog = catalog
        self.version = version
        self._planned = {(entry.kind, entry.name): entry for entry in planned}
        self._in_use: dict[str, bool] = {}
        self.schedule = lru_cache(maxsize=1024)(self._schedule)
        self.members = lru_cache(maxsize=4096)(self._members)
        self.grace = lru_cache(maxsize=1024)(self._grace)

    def entry(self, kind: Kind, name: str) -> Entry | None:
        entry = self._planned.get((kind, name)) if self._planned else None
        if entry is None and (history := self.catalog._entries[kind].get(name)):
            version, entry = history[-1]
            if version > self.version:
                index = bisect_right(history, self.version, key=itemgetter(0))
                entry = history[index - 1][1] if index else None
        return entry if entry and entry.body is not None else None

    def body(self, kind: Kind, name: str) -> Body | None:
        entry = self.entry(kind, name)
        return entry.body if entry else None

    def names(self, kind: Kind) -> list[str]:
        known = dict.fromkeys([*self.catalog._entries[kind], *(n for k, n in self._planned if k == kind)])
        return [name for name in known if self.entry(kind, name)]

    def in_production(self, workflow: str) -> Body | None:
        entry = self.entry("workflows", workflow)
        if entry is None or entry.production is None:
            return None
        return entry.body if entry.production == entry.revision else self.catalog.revisions[workflow][entry.production]

    @cached_property
    def timetables(self) -> Timetables:
        since = self.catalog.applies[self.version - 1].timetables_version if self.version else 0
        if since == self.version or any(kind == "timetables" for kind, _ in self._planned):
            return Timetables(_Bodies(self, "timetables"))
        return self.catalog.at(since).timetables

    def _schedule(self, name: str) -> Schedule | None:
        body = self.body("schedules", name)
        return None if body is None else Schedule(body, self.timetables)

    def intended(self, name: str) -> Schedule:
        """The schedule as it will be once a pending edit, if it has one, is in force."""
        entry = self.entry("schedules", name)
        schedule = Schedule(entry.pending, self.timetables) if entry and entry.pending else self.schedule(name)
        assert schedule is not None
        return schedule

    @cached_property
    def pending(self) -> set[str]:
        return {name for name in set(self.catalog._ever_pending) if (e := self.entry("schedules", name)) and e.pending}

    def _grace(self, schedule: str) -> float:
        """How many seconds late an occurrence, or the start of a work item, may be."""
        return _seconds((self.body("schedules", schedule) or {}).get("grace", "1m"))

    def _members(self, name: str) -> Body:
        """A resource group's computers and labels, with those of the groups in it."""
        computers: dict[str, None] = {}
        labels: Body = {}
        for group in self._groups(name, set()):
            computers |= dict.fromkeys(group.get("computers", ()))
            labels = group.get("labels", {}) | labels
        return {"computers": list(computers), "labels": labels}

    def _groups(self, name: str, seen: set[str]) -> Iterator[Body]:
        if (group := self.body("resource_groups", name)) is None:
            raise ValueError(unknown("resource group", name, self.names("resource_groups")))
        seen.add(name)
        yield group
        for inner in group.get("groups", []):
            if inner not in seen:
                yield from self._groups(inner, seen)

    def named_by(self, kind: Kind, name: str, *, in_force: bool = False) -> set[Reference]:
        """With `in_force`, drafts and pending edits don't count. Retired workflows never do."""
        entry = self.entry(kind, name)
        if entry is None:
            return set()
        bodies = [self.in_production(name) if kind == "workflows" else entry.body]
        if not in_force:
            draft = entry.body if entry.body and entry.body.get("status") == "draft" else None
            bodies += [entry.pending, draft]
        return set().union(*(references(kind, body) for body in bodies if body))

    def referrers(self, target: Reference, *, in_force: bool = False) -> Iterator[Reference]:
        for referrer in {*self.catalog._ever_referring.get(target, ()), *self._planned_referring.get(target, ())}:
            if target in self.named_by(*referrer, in_force=in_force):
                yield referrer

    def dependents(self, targets: Iterable[Reference], kinds: Iterable[Kind] = KINDS) -> set[Reference]:
        """The targets, and all definitions of those kinds that name them, directly or not."""
        found, kinds = set(targets), set(kinds)
        frontier = [it for it in found if it in self.catalog._ever_referring or it in self._planned_referring]
        while frontier:
            fresh = {r for r in self.referrers(frontier.pop()) if r not in found and r[0] in kinds}
            found |= fresh
            frontier += fresh
        return found

    def users(self, name: str, kind: Kind = "schedules") -> Iterator[str]:
        """The workflows in production that name a schedule in a trigger, a trigger's named event or a wait."""
        for through, referrer in self.referrers((kind, name), in_force=True):
            yield from [referrer] if through == "workflows" else self.users(referrer, through)

    def in_use(self, schedule: str) -> bool:
        if (used := self._in_use.get(schedule)) is None:
            used = self._in_use[schedule] = next(self.users(schedule), None) is not None
        return used

    def active(self, schedule: str) -> bool:
        """Waiting work items keep a schedule active too, which only the schedule service knows."""
        body = self.body("schedules", schedule)
        return body is not None and (body.get("always_active", False) or self.in_use(schedule))

    def raises(self, schedule: str) -> bool:
        return self.active(schedule) and (self.body("schedules", schedule) or {}).get("enabled", True)

    def schedules_behind(self, sources: Iterable[Reference]) -> set[str]:
        """The schedules that these workflows, triggers and named events lead to."""
        found, frontier = set(), [source for source in sources if source[0] in _USING]
        while frontier:
            for target in self.named_by(*frontier.pop(), in_force=True):
                if target[0] == "schedules":
                    found.add(target[1])
                elif target[0] in _USING:
                    frontier.append(target)
        return found

    @cached_property
    def _planned_referring(self) -> dict[Reference, set[Reference]]:
        referring = defaultdict(set)
        for referrer in self._planned:
            for target in self.named_by(*referrer):
                referring[target].add(referrer)
        return referring


def affected_schedules(before: View, after: View, entries: Iterable[Entry]) -> tuple[set[str], set[str]]:
    """Between two views: the schedules whose definitions or timetables differ, and those whose users may."""
    changed = [(entry.kind, entry.name) for entry in entries]
    timetables = after.dependents((r for r in changed if r[0] == "timetables"), ("timetables", "schedules"))
    edited = {name for kind, name in [*changed, *timetables] if kind == "schedules"}
    return edited, before.schedules_behind(changed) | after.schedules_behind(changed)


_USING = ("workflows", "triggers", "named_events")


@lru_cache(maxsize=256)
def _seconds(duration: str) -> float:
    return parse_duration(duration).total_seconds


def _waits_for_events(entry: Entry) -> bool:
    return entry.kind == "workflows" and b"wait_for_event" in orjson.dumps(entry.body)


class _Bodies(Mapping[str, Body]):
    def __init__(self, view: View, kind: Kind) -> None:
        self._view = view
        self._kind = kind

    def __getitem__(self, name: str) -> Body:
        if (body := self._view.body(self._kind, name)) is None:
            raise KeyError(name)
        return body

    def __iter__(self) -> Iterator[str]:
        return iter(self._view.names(self._kind))

    def __len__(self) -> int:
        return len(self._view.names(self._kind))
