"""Tidebell's calendar: when a schedule raises its events. It never reads the clock.

A definition is read (`yaml_reader`, `grammar`) into a body (`definitions`), which is compiled (`recurrence`) into
a series (`series`, `rules`), filtered (`constraints`, `coverage`), and asked through a `Schedule`.
"""

from .bodies import NO_RANGE, Body, Lane, timetables_named
from .clock import time_zone
from .definitions import normalize_schedule, normalize_timetable, uses_local_time
from .durations import Duration, parse_duration
from .errors import DefinitionError, Problem, did_you_mean
from .grammar import json_schema
from .loading import Calendar, load, load_file, read_yaml_file
from .schedule import END, ONE_TIME, RECURRING, START, Event, Occurrence, Schedule
from .times import parse_instant
from .timetables import Timetables
from .why import Verdict
from .yaml_reader import Document, read_yaml

__all__ = [
    "END",
    "NO_RANGE",
    "ONE_TIME",
    "RECURRING",
    "START",
    "Body",
    "Calendar",
    "DefinitionError",
    "Document",
    "Duration",
    "Event",
    "Lane",
    "Occurrence",
    "Problem",
    "Schedule",
    "Timetables",
    "Verdict",
    "did_you_mean",
    "json_schema",
    "load",
    "load_file",
    "normalize_schedule",
    "normalize_timetable",
    "parse_duration",
    "parse_instant",
    "read_yaml",
    "read_yaml_file",
    "time_zone",
    "timetables_named",
    "uses_local_time",
]
