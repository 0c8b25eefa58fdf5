"""What a workflow's steps can do, and how to add to it."""

from .context import Context, current
from .definition import Activity, Inputs, Outputs, Span, StepFailed, activity
from .limits import MAX_OUTPUT_BYTES
from .outcome import Outcome, perform
from .registry import find, names
from .secrets import Secrets
from .text import Part, Spliced

__all__ = [
    "MAX_OUTPUT_BYTES",
    "Activity",
    "Context",
    "Inputs",
    "Outcome",
    "Outputs",
    "Part",
    "Secrets",
    "Span",
    "Spliced",
    "StepFailed",
    "activity",
    "current",
    "find",
    "names",
    "perform",
]
