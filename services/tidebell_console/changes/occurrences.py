"""The occurrences that an apply would add to the coming weeks, and take from them."""

from schedule_core import Lane, Occurrence, Schedule
from tidebell_catalog.catalog import View, affected_schedules
from tidebell_catalog.plans import Plan
from tidebell_contracts import api
from tidebell_contracts.times import rfc3339

AHEAD_SECONDS = 35 * 86400
SHOWN = 5
MAX_RANGES = 2000
MAX_LISTED = 200_000
MAX_LISTED_PER_RANGE = 10_000


def differences(plan: Plan, now: float) -> tuple[list[api.Difference], int]:
    """Also gives how many schedules went uncompared, because an apply should take little longer for saying this."""
    edited, used = affected_schedules(plan.before, plan.after, plan.entries)
    names, comparison = sorted(edited | used), _Comparison(now)
    found: list[api.Difference] = []
    for done, name in enumerate(names):
        if comparison.ranges >= MAX_RANGES:
            return found, len(names) - done
        was, will = plan.before.raises(name), plan.after.raises(name)
        # A schedule that raises nothing either way is still compared, for the person who is editing it.
        before = plan.before.schedule(name) if was or not will else None
        after = _intended(plan.after, name) if will or not was else None
        difference = comparison.of(name, before, after, active=was or will)
        if difference["gained"] or difference["lost"]:
            found.append(difference)
    return found, 0


def _intended(view: View, name: str) -> Schedule | None:
    return view.intended(name) if view.entry("schedules", name) else None


class _Comparison:
    def __init__(self, now: float) -> None:
        self._after, self._until = now, now + AHEAD_SECONDS
        self.ranges = self._listed = 0

    def of(self, name: str, before: Schedule | None, after: Schedule | None, *, active: bool) -> api.Difference:
        old, new = (set(schedule.lanes()) if schedule else set() for schedule in (before, after))
        result = api.Difference(
            schedule=name, active=active, gained=0, lost=0, first_gained=[], first_lost=[], exact=True
        )
        gained: list[tuple[Occurrence, str]] = []
        lost: list[tuple[Occurrence, str]] = []
        for lane in sorted(after.changed_lanes(before) if before and after else old | new):
            self.ranges += 1
            sides = (before if lane in old else None, after if lane in new else None)
            had, has = (side.count(lane, self._after, self._until) if side else 0 for side in sides)
            listed = had + has <= min(MAX_LISTED_PER_RANGE, MAX_LISTED - self._listed) and had and has
            self._listed += had + has if listed else 0
            then, later = (self._list(side, lane, None if listed else SHOWN) for side in sides)
            gained += [(occurrence, lane.range) for occurrence in later - then]
            lost += [(occurrence, lane.range) for occurrence in then - later]
            result["gained"] += len(later - then) if listed else max(0, has - had)
            result["lost"] += len(then - later) if listed else max(0, had - has)
            result["exact"] &= bool(listed) or not (had and has)
        result["first_gained"], result["first_lost"] = _first(gained), _first(lost)
        return result

    def _list(self, schedule: Schedule | None, lane: Lane, limit: int | None) -> set[Occurrence]:
        coming = schedule.occurrences(lane, self._after, self._until) if schedule else ()
        return set(coming) if limit is None else {o for o, _ in zip(coming, range(limit), strict=False)}


def _first(occurrences: list[tuple[Occurrence, str]]) -> list[str]:
    return [
        rfc3339(o.time) if o.start is None or o.end is None else f"{rfc3339(o.start)} to {rfc3339(o.end)} {range_name}"
        for o, range_name in sorted(occurrences)[:SHOWN]
    ]
