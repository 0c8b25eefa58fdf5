"""The activities that the work-item service performs itself."""

from .definition import Activity

ACTIVITIES: tuple[Activity, ...] = ()
