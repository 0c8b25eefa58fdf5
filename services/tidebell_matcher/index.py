"""Finds the triggers that an event may match, at a cost that doesn't grow with their number."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tidebell_catalog.catalog import Catalog
from tidebell_catalog.filters import Clause, Group, look_up
from tidebell_catalog.triggers import Trigger, triggers_of

MAX_KEYS = 1000

Equalities = dict[str, Any]


@dataclass(slots=True)
class Candidate:
    """One trigger of a revision, from the apply that put it in production until the one that replaced it."""

    workflow: str
    revision: int
    order: int
    trigger: Trigger
    since: int
    until: float = math.inf


class Index:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._version = 0
        self._standing: dict[str, list[Candidate]] = {}
        # By event type, the root of the first attribute compared, all the attributes compared, and their values.
        self._tree: dict[str, dict[str, dict[tuple[str, ...], dict[tuple[Any, ...], list[Candidate]]]]] = {}

    def candidates(self, kind: str, data: Mapping[str, Any], version: int) -> list[Candidate]:
        while self._version < version:
            self._advance()
        roots, found = self._tree.get(kind, {}), []
        for root in roots if len(roots) <= len(data) else {"", *map(_root, data)} & roots.keys():
            for attributes, by_values in roots[root].items():
                try:
                    filed = by_values.get(tuple([look_up(data, attribute) for attribute in attributes]))
                except TypeError:  # A list or a mapping, which no trigger is filed under.
                    continue
                if filed:
                    found += [candidate for candidate in filed if candidate.since <= version < candidate.until]
        return found

    def _advance(self) -> None:
        version = self._version + 1
        view, entries = self._catalog.at(version), self._catalog.applies[self._version].apply.entries
        changed = [(e.kind, e.name) for e in entries if e.kind in ("named_events", "triggers", "workflows")]
        for workflow in (name for kind, name in view.dependents(changed) if kind == "workflows"):
            for candidate in self._standing.pop(workflow, []):
                candidate.until = version
            if (entry := view.entry("workflows", workflow)) and entry.production:
                for order, trigger in enumerate(triggers_of(view.in_production(workflow) or {}, view.body)):
                    self._add(Candidate(workflow, entry.production, order, trigger, version))
        self._version = version

    def _add(self, candidate: Candidate) -> None:
        self._standing.setdefault(candidate.workflow, []).append(candidate)
        for equalities in _ways(candidate.trigger.filter):
            attributes = tuple(sorted(equalities))
            shapes = self._tree.setdefault(candidate.trigger.type, {}).setdefault(
                _root(min(attributes, default="")), {}
            )
            values = tuple(equalities[attribute] for attribute in attributes)
            shapes.setdefault(attributes, {}).setdefault(values, []).append(candidate)


def _root(attribute: str) -> str:
    return attribute.partition(".")[0]


def _ways(node: Clause | Group) -> list[Equalities]:
    """An event that passes has every equality of at least one of these. `[{}]` narrows nothing down."""
    if isinstance(node, Clause):
        values = {"equals": [node.operand], "in": node.operand}.get(node.operator)
        if values is None or any(isinstance(value, dict | list) for value in values):
            return [{}]
        return [{node.attribute: value} for value in values]
    if node.kind == "any":
        return [way for member in node.members for way in _ways(member)]
    ways: list[Equalities] = [{}]
    for more in map(_ways, node.members if node.kind == "all" else []):
        if len(ways) == 1 or len(ways) * len(more) <= max(MAX_KEYS, len(ways)):
            ways = [way | other for way in ways for other in more]
    return ways
