"""From an event to the work items that it starts. The same event and catalog always give the same answer."""

from operator import attrgetter

import orjson

from tidebell_catalog.catalog import Catalog
from tidebell_catalog.expressions import ExpressionError
from tidebell_catalog.triggers import Trigger, triggers_of
from tidebell_contracts import events
from tidebell_contracts.commands import Start
from tidebell_contracts.envelope import MAX_EVENT_BYTES, CloudEvent
from tidebell_matcher.index import Index


class Matcher:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._index = Index(catalog)

    def starts(self, event: CloudEvent, version: int, logged_at: float) -> list[Start]:
        if "tidebellworkflow" in event:
            return self._manual(event, version, logged_at)
        data, starts = events.attributes_of(event), {}
        if len(candidates := self._index.candidates(event["type"], data, version)) > 1:
            candidates.sort(key=attrgetter("workflow", "order"))
        for found in candidates:
            if found.workflow not in starts and found.trigger.filter.passes(data):
                starts[found.workflow] = _start(found.workflow, found.revision, found.trigger, event, logged_at)
        return list(starts.values())

    def _manual(self, event: CloudEvent, version: int, logged_at: float) -> list[Start]:
        """A trial of one workflow: its draft if it has one, with the attributes of its trigger that fits best."""
        view, name = self._catalog.at(version), event["tidebellworkflow"]
        entry = view.entry("workflows", name)
        if entry is None or entry.body is None or entry.revision is None:
            return []
        revision = entry.revision if entry.body.get("status") == "draft" else entry.production or entry.revision
        triggers = [
            t for t in triggers_of(self._catalog.revisions[name][revision], view.body) if t.type == event["type"]
        ]
        fitting = [trigger for trigger in triggers if trigger.filter.passes(events.attributes_of(event))]
        return [_start(name, revision, next(iter(fitting + triggers), None), event, logged_at)]


def _start(workflow: str, revision: int, trigger: Trigger | None, event: CloudEvent, logged_at: float) -> Start:
    start = Start(workflow, revision, trigger.name if trigger else None)
    if trigger and trigger.attributes:
        try:
            attributes = trigger.attributes_from(events.variable_of(event), logged_at)
            if len(orjson.dumps(attributes)) > 2 * MAX_EVENT_BYTES:
                raise ExpressionError(f"the custom attributes take more than {2 * MAX_EVENT_BYTES:,} bytes")
            start.attributes = attributes
        except ExpressionError as error:
            start.error = str(error)
    return start
