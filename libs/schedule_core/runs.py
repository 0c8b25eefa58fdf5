"""Runs: evenly spaced instants, held as `range` objects so that a million cost as little as one."""

from bisect import bisect_left
from collections.abc import Iterable

from .clock import HOUR, MINUTE

# Seconds since midnight, ascending.
Times = tuple[range, ...]


def single(instant: int) -> range:
    return range(instant, instant + 1)


def shift(run: range, seconds: int) -> range:
    return range(run.start + seconds, run.stop + seconds, run.step)


def split(run: range, at: int) -> tuple[range, range]:
    """What comes before `at`, and the rest."""
    index = max(0, -((run.start - at) // run.step))
    return run[:index], run[index:]


def clip(run: range, lo: int, hi: int) -> range:
    return split(split(run, lo)[1], hi)[0]


def times_from(times: Times, second: int) -> Times:
    """The runs that reach `second` or beyond."""
    return times[bisect_left(times, second, key=lambda run: run[-1]) :]


def joined(runs: Iterable[range]) -> Times:
    """The same ascending instants in fewer runs."""
    result: list[range] = []
    for run in runs:
        if result:
            last = result[-1]
            step = run[0] - last[-1]
            if (len(last) == 1 or last.step == step) and (len(run) == 1 or run.step == step):
                result[-1] = range(last[0], run[-1] + 1, step)
                continue
        result.append(run)
    return tuple(result)


def times_of(hours: Iterable[int], minutes: Iterable[int], seconds: Iterable[int]) -> Times:
    """Every combination of the three."""
    times = joined(map(single, seconds))
    for values, unit in ((minutes, MINUTE), (hours, HOUR)):
        times = joined([shift(run, value * unit) for value in values for run in times])
    return times
