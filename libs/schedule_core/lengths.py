"""How long a window lasts. The answer depends on when it starts, because of clock changes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

from .clock import DAY, LARGEST_CHANGE, Clock
from .runs import clip, single, split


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

    def cover(self, run: range, lo: int) -> Iterator[tuple[int, int]]:
        """Spans that together hold what the run's windows hold from `lo` on, as few as is easy."""
        for piece, seconds in self.measure(run):
            if piece.step > seconds:
                yield from ((start, start + seconds) for start in split(piece, lo - seconds + 1)[1])
            elif piece[-1] + seconds > lo:
                yield piece[0], piece[-1] + seconds


NO_LENGTH = Length(0)


class FaceLength(Length, ABC):
    """A length that is read on the clock's face. `asks_for` tells the wall times that the starts were given as."""

    def __init__(self, clock: Clock, asks_for: Callable[[int], bool], most: int, seconds: int = 0) -> None:
        self.clock, self.asks_for, self.seconds = clock, asks_for, seconds
        self.longest = most + seconds + LARGEST_CHANGE

    @abstractmethod
    def on_the_face(self, wall: int) -> int:
        """How far the hands turn, from this wall time."""

    def other_edge(self, instant: int) -> int:
        wall, *skipped = [instant + offset for offset in self.clock.reading(instant)[1]] or [self.clock.wall(instant)]
        # A start that a gap moved counts from the time asked for. Otherwise a whole day would spill into the next,
        # and 02:00 until 03:00 would stay open until tomorrow.
        if skipped and self.asks_for(skipped[0]) and not self.asks_for(wall):
            wall = skipped[0]
        turn = self.on_the_face(wall)
        end = self.clock.instant(wall + turn)
        return (end if end > instant else instant + turn) + self.seconds

    def measure(self, run: range) -> Iterator[tuple[range, int]]:
        return ((single(start), self.other_edge(start) - start) for start in run)


class CalendarLength(FaceLength):
    """A fixed turn of the hands, such as whole days, and then elapsed seconds."""

    def __init__(self, turn: int, seconds: int, clock: Clock, asks_for: Callable[[int], bool]) -> None:
        super().__init__(clock, asks_for, turn, seconds)
        self.turn = turn

    def on_the_face(self, wall: int) -> int:
        return self.turn

    def measure(self, run: range) -> Iterator[tuple[range, int]]:
        while run:
            until, offsets = self.clock.reading(run[0])
            part, run = split(run, until)
            if len(offsets) > 1:
                yield from super().measure(part)
            else:
                yield from ((piece, moved + self.seconds) for piece, moved in face_moves(part, self.turn, self.clock))


class Until(FaceLength):
    """Up to the next time that the clock shows a time of day."""

    def __init__(self, time_of_day: int, clock: Clock, asks_for: Callable[[int], bool]) -> None:
        super().__init__(clock, asks_for, DAY)
        self.time_of_day = time_of_day

    def on_the_face(self, wall: int) -> int:
        return (self.time_of_day - wall - 1) % DAY + 1

    def cover(self, run: range, lo: int) -> Iterator[tuple[int, int]]:
        while run:
            if (end := self.other_edge(run[0])) > lo:
                yield run[0], end
            # Windows that start before this one ends all end with it, unless the clocks change meanwhile.
            run = split(run, min(end, self.clock.reading(run[0])[0]))[1]
