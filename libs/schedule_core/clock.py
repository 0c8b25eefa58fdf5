"""Time zones, and the one place that says what a clock change does.

An instant is Unix seconds. A wall time is what the local clock shows, counted the same way: instant + offset.
"""

from bisect import bisect
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

from .errors import did_you_mean

MINUTE, HOUR, DAY = 60, 3600, 86400
# The stretch in which `datetime` can show an instant in every zone: the years 1 to 9999, less two days each end.
FIRST, LAST = -62135424000, 253402128000
# No clock has been changed by more than this.
LARGEST_CHANGE = 25 * HOUR

# zoneinfo does not list its changes, so they are found by probing, a year or so at a time.
_BLOCK = 2**25
_PROBE = 2**18

Reading = tuple[int, tuple[int, ...]]


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in files("tzdata").joinpath("zones").read_text("utf-8").split()}


def time_zone(name: str) -> ZoneInfo:
    """The zone from the tzdata package, never the host's, so that all hosts agree."""
    names = _zone_names()
    wanted = str(name).strip().lower().replace(" ", "_")
    if wanted not in names:
        cities = [known for lower, known in names.items() if lower.endswith(f"/{wanted}")]
        hint = did_you_mean(cities[0] if cities else name, names.values())
        raise ValueError(f"Unknown time zone {name!r}.{hint or ' Use an IANA name such as Europe/Berlin.'}")
    return _load_zone(names[wanted])


class _PackagedZone(ZoneInfo):
    def __reduce__(self) -> tuple[object, tuple[str]]:
        # A zone read from a file could not otherwise be copied or pickled, nor any datetime in it.
        return time_zone, (self.key,)


@cache
def _load_zone(name: str) -> ZoneInfo:
    with files("tzdata").joinpath("zoneinfo", *name.split("/")).open("rb") as file:
        return _PackagedZone.from_file(file, key=name)


class Clock:
    def __init__(self, zone: ZoneInfo) -> None:
        self.zone = zone
        self._blocks: dict[tuple[int, bool], tuple[list[int], list[Reading]]] = {}

    def offset(self, instant: int) -> int:
        offset = datetime.fromtimestamp(min(max(instant, FIRST), LAST), self.zone).utcoffset()
        return int(offset.total_seconds()) if offset else 0

    def wall(self, instant: int) -> int:
        return instant + self.offset(instant)

    def instant(self, wall: int) -> int:
        """The one instant that a wall time stands for."""
        until, offsets = self.reading(wall - DAY)
        if until > wall + DAY:
            return wall - offsets[0]
        return next(self.instants(wall, wall + 1))[0]

    def add(self, instant: int, wall_seconds: int) -> int:
        """Moves an instant on the clock's face, so that a day later is the same time of day."""
        return self.instant(self.wall(instant) + wall_seconds) if wall_seconds else instant

    def reading(self, instant: int, real: bool = False) -> Reading:
        """(until, offsets): up to `until`, an instant stands for the wall times `instant + offset`.

        With `real`, that is just what the clock shows. Otherwise each wall time belongs to exactly one instant.
        """
        key = instant // _BLOCK, real
        starts, readings = self._blocks.get(key) or self._blocks.setdefault(key, self._read_block(*key))
        return readings[bisect(starts, instant) - 1]

    def readings(self, lo: int, hi: int, real: bool = False) -> Iterator[tuple[int, int, int]]:
        """Cuts the instants [lo, hi) into (lo, hi, offset), once for each wall time that they stand for."""
        while lo < hi:
            until, offsets = self.reading(lo, real)
            for offset in offsets:
                yield lo, min(until, hi), offset
            lo = until

    def instants(self, wall_lo: int, wall_hi: int, real: bool = False) -> Iterator[tuple[int, int, int]]:
        """The instants that stand for the wall times [wall_lo, wall_hi), as (lo, hi, offset)."""
        for lo, hi, offset in self.readings(wall_lo - DAY, wall_hi + DAY, real):
            lo, hi = max(lo, wall_lo - offset), min(hi, wall_hi - offset)
            if lo < hi:
                yield lo, hi, offset

    def _read_block(self, block: int, real: bool) -> tuple[list[int], list[Reading]]:
        lo, hi = block * _BLOCK - _PROBE, (block + 1) * _BLOCK
        table: list[Reading] = [(lo, (self.offset(lo),))]
        for change, before, after in self._changes(lo, hi):
            if not real:
                # The clock-change rule. Skipped wall times land just after the gap, beside the true ones;
                # the second pass of a repeated stretch stands for nothing.
                table.append((change, (after, before) if after > before else ()))
                change += abs(after - before)
            table.append((change, (after,)))
        starts = [start for start, _ in table]
        return starts, [(min(until, hi), offsets) for until, (_, offsets) in zip([*starts[1:], hi], table, strict=True)]

    def _changes(self, lo: int, hi: int) -> Iterator[tuple[int, int, int]]:
        before = self.offset(lo)
        for probe in range(lo, hi, _PROBE):
            if (after := self.offset(probe + _PROBE)) != before:
                seconds = range(probe, probe + _PROBE + 1)
                yield probe + bisect(seconds, False, key=lambda t: self.offset(t) == after), before, after
                before = after


@cache
def clock_of(zone: ZoneInfo | str) -> Clock:
    return clock_of(time_zone(zone)) if isinstance(zone, str) else Clock(zone)
