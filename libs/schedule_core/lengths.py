"""How long a window lasts. The answer depends on when it starts, because of clock changes."""

from collections.abc import Callable, Iterator

from .clock import DAY, LARGEST_CHANGE, Clock
from .runs import clip, single


def face_moves(run: range, wall_seconds: int, clock: Clock) -> Iterator[tuple[range, int]]:
    """`clock.add` for a whole run: its pieces, each with the elapsed seconds that it moves by."""
    if len(run) == 1 or not wall_seconds:
        yield run, clock.add(run[0], wall_seconds) - run[0]
        return
    for lo, hi, offset in clock.readings(run[0], run[-1] + 1, real=True):
        to_wall = offset + wall_seconds
        for new_lo, new_hi, new_offset in clock.instants(lo + to_wall, hi + to_wall):
            moved = to_wall - new_offset
            if piece := clip(run, new_lo - moved, new_hi - moved):
                yield piece, moved


class Length:
    """Elapsed seconds. They are negative where a window is held by its end."""

    def __init__(self, seconds: int) -> None:
        self.seconds = seconds
        self.longest = abs(seconds)

    def other_edge(self, instant: int) -> int:
        return instant + self.seconds

    def measure(self, run: range) -> Iterator[tuple[range, int]]:
        """The run in pieces, each with the elapsed length of all its windows."""
        yield run, self.seconds


NO_LENGTH = Length(0)


class CalendarLength(Length):
    """A move on the clock's face, such as whole days, and then elapsed seconds."""

    def __init__(self, wall_seconds: int, seconds: int, clock: Clock) -> None:
        self.wall_seconds, self.seconds, self.clock = wall_seconds, seconds, clock
        self.longest = wall_seconds + seconds + LARGEST_CHANGE

    def other_edge(self, instant: int) -> int:
        return self.clock.add(instant, self.wall_seconds) + self.seconds

    def measure(self, run: range) -> Iterator[tuple[range, int]]:
        return ((piece, moved + self.seconds) for piece, moved in face_moves(run, self.wall_seconds, self.clock))


class Until(Length):
    """Up to the next time that the clock shows a time of day. `asks_for` tells the wall times of the starts."""

    def __init__(self, time_of_day: int, clock: Clock, asks_for: Callable[[int], bool]) -> None:
        self.time_of_day, self.clock, self.asks_for = time_of_day, clock, asks_for
        self.longest = DAY + LARGEST_CHANGE

    def other_edge(self, instant: int) -> int:
        walls = [instant + offset for offset in self.clock.reading(instant)[1]] or [self.clock.wall(instant)]
        # A start that a gap pushed past its own end must not stay open until tomorrow: count from the time asked for.
        wall = walls[1] if walls[1:] and self.asks_for(walls[1]) else walls[0]
        on_the_face = (self.time_of_day - wall - 1) % DAY + 1
        end = self.clock.instant(wall + on_the_face)
        return end if end > instant else instant + on_the_face

    def measure(self, run: range) -> Iterator[tuple[range, int]]:
        return ((single(start), self.other_edge(start) - start) for start in run)
