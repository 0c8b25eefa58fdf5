"""A whole file's schedules and timetables, checked together."""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from .bodies import Body
from .definitions import normalize_schedule, normalize_timetable
from .errors import DefinitionError, Problem, did_you_mean, refusal, reported_under
from .fields import Field, named, read_each, record
from .grammar import ZONE
from .schedule import Event, Schedule
from .timetables import Timetables
from .yaml_reader import MAX_CHARACTERS, Document, read_yaml

_UNREAD = Field(lambda value: value, {})
_OTHERS_KEYS = ("resource_groups", "named_events", "triggers", "workflows", "description")
_FILE = record({"time_zone": ZONE} | dict.fromkeys(("timetables", "schedules", *_OTHERS_KEYS), _UNREAD))


class Calendar:
    def __init__(self, schedules: Mapping[str, Body], timetables: Mapping[str, Body]) -> None:
        self.timetables = Timetables(timetables)
        self.schedules = {name: Schedule(body, self.timetables) for name, body in schedules.items()}

    def schedule(self, name: str) -> Schedule:
        if name not in self.schedules:
            raise refusal(f"Unknown schedule {name!r}.{did_you_mean(name, self.schedules)}")
        return self.schedules[name]

    def events(self, name: str, after: datetime) -> Iterator[Event]:
        """Lazily, in order, strictly after."""
        if after.utcoffset() is None:
            raise ValueError("'after' needs a time zone.")
        return self.schedule(name).events(after.timestamp())


def load(mapping: Any, base_dir: Path | str | None = None) -> Calendar:
    """`base_dir` is where iCalendar files are looked for."""
    with reported_under():
        file = _FILE.read(mapping)
    zone, folder = file.get("time_zone"), None if base_dir is None else Path(base_dir)
    readers = {
        "timetables": named(Field(lambda value: normalize_timetable(value, zone, folder), {})),
        "schedules": named(Field(lambda value: normalize_schedule(value, zone), {})),
    }
    bodies = read_each(readers.items(), lambda kind, reader: reader.read(file.get(kind, {})))
    calendar = Calendar(**bodies)
    # Timetables first, or each schedule would repeat the faults of those it names.
    _check_each("timetables", bodies["timetables"], calendar.timetables.check)
    _check_each("schedules", bodies["schedules"], lambda name: calendar.schedule(name).check())
    return calendar


def _check_each(kind: str, bodies: Mapping[str, Body], check: Callable[[str], None]) -> None:
    with reported_under(kind):
        read_each(bodies.items(), lambda name, _: check(name))


def load_file(path: Path | str) -> Calendar:
    """As `load`, with the file and line in each problem."""
    document = read_yaml_file(Path(path))
    try:
        return load(document.value, Path(path).parent)
    except DefinitionError as error:
        raise document.locate(error) from None


def read_yaml_file(path: Path) -> Document:
    try:
        with path.open(encoding="utf-8") as file:
            text = file.read(MAX_CHARACTERS + 1)  # Enough for `read_yaml` to refuse.
    except (OSError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text; save it as UTF-8"
        raise DefinitionError([Problem((), f"Cannot read the file: {cause}.", str(path))]) from None
    return read_yaml(text, str(path))
