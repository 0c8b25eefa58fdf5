"""Tidebell's calendar: when a schedule raises its events. No I/O but reading definitions, and no clock."""

from .clock import time_zone
from .durations import Duration, parse_duration
from .errors import DefinitionError, Problem, did_you_mean
from .times import parse_instant
from .yaml_reader import Document, read_yaml

__all__ = [
    "DefinitionError",
    "Document",
    "Duration",
    "Problem",
    "did_you_mean",
    "parse_duration",
    "parse_instant",
    "read_yaml",
    "time_zone",
]
