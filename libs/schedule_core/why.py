"""Whether a schedule fires at an instant, and the reason."""

import math
from typing import TYPE_CHECKING, NamedTuple

from .bodies import NO_RANGE, Lane, edges_of
from .clock import DAY, LAST
from .recurrence import bounds_of
from .series import Series
from .times import format_instant, format_time, parse_moment

if TYPE_CHECKING:
    from .schedule import Schedule

_MOST_NAMED = 5


class Verdict(NamedTuple):
    fires: bool
    reason: str


def explain(schedule: "Schedule", at: float | str) -> Verdict:
    clock = schedule.clock
    moment = parse_moment(at) if isinstance(at, str) else None
    instant = moment.instant(clock) if moment else math.floor(float(at))
    verdict, wall = _verdict(schedule, instant), clock.wall(instant)
    face = format_time(wall % DAY)
    if moment and moment.utc_offset is None and moment.wall != wall:
        missing = f"{format_time(moment.wall % DAY)} does not exist that day"
        if verdict.fires and "time_ranges" not in schedule.body and schedule.rule().asks_for(moment.wall):
            return Verdict(False, f"{missing}, moved to {face}")
        return Verdict(False, f"{missing}; at {face}, {verdict.reason}")
    first_pass = clock.instant(wall)
    if first_pass != instant and not verdict.fires and _verdict(schedule, first_pass).fires:
        return Verdict(False, f"{face} happens twice that day, and it fires only the first time")
    return verdict


def _verdict(schedule: "Schedule", instant: int) -> Verdict:
    lanes = schedule.lanes()
    if fired := [reason for lane in lanes for reason in _raised(schedule, lane, instant)]:
        return Verdict(True, _some(fired))
    if blocked := [reason for lane in lanes for reason in _blocked(schedule, lane, instant)]:
        return Verdict(False, _some(blocked))
    lo, hi = bounds_of(schedule.body, schedule.clock)
    if "offset" not in schedule.body and not lo <= instant < hi:
        edge, shown = ("before it starts", lo) if instant < lo else ("after it ends", hi - 1)
        reason = f"that is {edge}, at {format_instant(shown, schedule.clock)}"
    elif lanes == [NO_RANGE]:
        asked = "offset" not in schedule.body and _holds(schedule.rule(), instant)
        reason = "it is left out by except_at" if asked else "the rule has no occurrence then"
    else:
        edges = " or ".join(f"{edge}s" for edge in edges_of(schedule.body))
        inside = [str(lane) for lane in lanes if schedule.open_windows(lane, instant)]
        reason = f"no window {edges} then" + (f" (inside {_some(inside)})" if inside else "")
    coming = next(schedule.events(instant), None)
    if coming is None:
        return Verdict(False, f"{reason}; it has no more events")
    return Verdict(
        False, f"{reason}; the next event is at {format_instant(int(coming.time.timestamp()), schedule.clock)}"
    )


def _some(reasons: list[str]) -> str:
    more = len(reasons) - _MOST_NAMED
    return "; ".join(reasons[:_MOST_NAMED]) + (f"; and {more} more" if more > 0 else "")


def _holds(series: Series, instant: int) -> bool:
    return instant < LAST and series.first(instant, instant + 1) is not None


def _raised(schedule: "Schedule", lane: Lane, instant: int) -> list[str]:
    reasons = []
    if len(schedule.event_types) == 2 and any(w.end == instant for w in schedule.open_windows(lane, instant - 1)):
        reasons.append(f"the window of {lane} ends")
    series = schedule.series(lane)
    if _holds(series, instant):
        reason = (
            "it is an occurrence of the rule"
            if lane == NO_RANGE
            else f"the window of {lane} {edges_of(schedule.body)[0]}s"
        )
        moved = any(step is series and not _holds(step.source, instant) for step in schedule.constraints(lane))
        reasons.append(reason + ", moved here from a blocked day" * moved)
    return reasons


def _blocked(schedule: "Schedule", lane: Lane, instant: int) -> list[str]:
    reasons = []
    raises_ends = "end" in edges_of(schedule.body)
    for step in schedule.constraints(lane):
        judged = [instant] if _holds(step.source, instant) else []
        # A window that would have ended now was judged at its start.
        if raises_ends and (len(schedule.event_types) == 2 or step is not schedule.series(lane)):
            earlier = step.source.between(instant - step.longest, instant)
            judged += [
                instant - n for batch, length in earlier for run, n in length.measure(batch) if instant - n in run
            ]
        for each in judged:
            if not step.gate.stretch(each)[0]:
                reason = step.gate.reason(each)
                if (landing := step.landing(each)) is not None:
                    reason += f", moved to {format_instant(landing, schedule.clock)}"
                subject = f"the window of {lane} is" if each == instant else f"the start of this window of {lane} was"
                reasons.append(reason if lane == NO_RANGE else f"{subject} {reason}")
    return reasons
