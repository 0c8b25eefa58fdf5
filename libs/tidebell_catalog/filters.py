"""The filter language of named events, triggers and waits."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, get_type_hints

import re2
from msgspec import Struct

from schedule_core import Problem, did_you_mean
from schedule_core.errors import KeyPath
from tidebell_catalog.problems import refuse_any, unknown
from tidebell_contracts import events
from tidebell_contracts.definitions import event_type
from tidebell_contracts.times import instant_of

GROUPS = ("all", "any", "none")
ABSENT = object()
_ORDERS = {"above": operator.gt, "at_least": operator.ge, "below": operator.lt, "at_most": operator.le}
_OPERATORS = ("equals", "not_equals", "in", "contains", "starts_with", "ends_with", "matches", *_ORDERS, "exists")
_NAMES = ("schedule_name", "time_range_name", "timetable_name", "workflow", "step")
_ATTRIBUTES = {kind: tuple(get_type_hints(shape)) for kind, shape in events.DATA.items()}


class Clause(Struct, gc=False):
    attribute: str
    operator: str
    operand: Any
    path: KeyPath = ()

    def passes(self, data: Mapping[str, Any]) -> bool:
        value, operand = look_up(data, self.attribute), self.operand
        if self.operator == "equals":
            return _same(value, operand)
        match self.operator, value:
            case "exists", _:
                return (value is not ABSENT) is operand
            case "in", _:
                return any(_same(value, option) for option in operand)
            case "not_equals", _:
                comparable = _kind(value) is _kind(operand) or (operand is None and value is not ABSENT)
                return comparable and value != operand
            case "contains", list():
                return any(_same(element, operand) for element in value)
            case "contains", str():
                return _kind(operand) in (str, float) and str(operand) in value
            case "starts_with", str():
                return value.startswith(operand)
            case "ends_with", str():
                return value.endswith(operand)
            case "matches", str():
                return _pattern(operand).search(value) is not None
        if self.operator not in _ORDERS or _kind(value) is not _kind(operand):
            return False
        try:
            pair = (instant_of(value), instant_of(operand)) if isinstance(value, str) else (value, operand)
        except ValueError:
            return False
        return bool(_ORDERS[self.operator](*pair))

    def verdict(self, known: Mapping[str, Any]) -> bool | None:
        return self.passes(known) if self.attribute in known else None

    def equalities(self) -> dict[str, Any]:
        return {self.attribute: self.operand} if self.operator == "equals" else {}

    def dump(self) -> dict[str, Any]:
        return {self.attribute: {self.operator: self.operand}}


class Group(Struct, gc=False):
    kind: str
    members: list["Clause | Group"]

    def passes(self, data: Mapping[str, Any]) -> bool:
        for member in self.members:
            if member.passes(data) is (self.kind != "all"):
                return self.kind == "any"
        return self.kind != "any"

    def verdict(self, known: Mapping[str, Any]) -> bool | None:
        """Whether it passes, given some attributes only; None if that depends on the others."""
        verdicts = [member.verdict(known) for member in self.members]
        if self.kind == "all":
            return False if False in verdicts else None if None in verdicts else True
        found = True if True in verdicts else None if None in verdicts else False
        return found if found is None or self.kind == "any" else not found

    def dump(self) -> dict[str, Any]:
        """As a filter in which every operand stands under its operator, and so can't be taken for one."""
        return {self.kind: [member.dump() for member in self.members]}

    def clauses(self, within: tuple[str, ...] = GROUPS) -> Iterator[Clause]:
        if self.kind in within:
            for member in self.members:
                yield from member.clauses(within) if isinstance(member, Group) else [member]

    def equalities(self) -> dict[str, Any]:
        """The values that every event that passes has."""
        each = [member.equalities() for member in self.members if self.kind != "none"]
        if len(each) == 1:
            return each[0]
        found = {attribute: value for equal in each for attribute, value in equal.items()}
        return (
            found
            if self.kind == "all"
            else {k: v for k, v in found.items() if all(e.get(k, ABSENT) == v for e in each)}
        )

    def named(self, attribute: str) -> list[tuple[KeyPath, Any]]:
        """The values that the filter asks the attribute to have, under `equals` or `in`."""
        return [
            (clause.path, value)
            for clause in self.clauses(("all", "any"))
            if clause.attribute == attribute and clause.operator in ("equals", "in")
            for value in (clause.operand if isinstance(clause.operand, list) else [clause.operand])
        ]


def parse(body: Mapping[str, Any], later: Callable[[Any], bool] = lambda _: False) -> Group:
    """`later` picks out the operands that are expressions, which can only be judged once they have values."""
    parser = _Parser(body.get("type"), later)
    members = [parser.group(kind, body[kind], (kind,)) for kind in GROUPS if body.get(kind) is not None]
    refuse_any(parser.problems)
    return Group("all", _flat(members))


def restored(dumped: Mapping[str, Any]) -> Clause | Group:
    """From `dump`, with nothing to check."""
    [(key, inner)] = dumped.items()
    if key not in GROUPS:
        [(name, operand)] = inner.items()
        return Clause(key, name, operand)
    return restored(inner[0]) if len(inner) == 1 and key != "none" else Group(key, [restored(it) for it in inner])


def _flat(members: Iterable[Clause | Group]) -> list[Clause | Group]:
    """The members of an `all`, with those of any `all` within it."""
    flat: list[Clause | Group] = []
    for member in members:
        flat += _flat(member.members) if isinstance(member, Group) and member.kind == "all" else [member]
    return flat


def look_up(data: Mapping[str, Any], attribute: str) -> Any:
    value = data.get(attribute, ABSENT)
    cut = -1
    # A key may have dots of its own, as Kubernetes labels do.
    while value is ABSENT and (cut := attribute.find(".", cut + 1)) >= 0:
        if isinstance(inner := data.get(attribute[:cut]), dict):
            value = look_up(inner, attribute[cut + 1 :])
    return value


class _Parser:
    def __init__(self, kind: str | None, later: Callable[[Any], bool]) -> None:
        self.attributes = _ATTRIBUTES.get(kind or "")
        self.kind = kind
        self.later = later
        self.problems: list[Problem] = []

    def group(self, kind: str, value: Any, path: KeyPath) -> Group:
        if isinstance(value, list):
            members = [_all(self.members(mapping, (*path, index))) for index, mapping in enumerate(value)]
        else:
            members = self.members(value, path)
        if kind == "any" and not value:
            self.problems.append(Problem(path, "is empty, so no event can pass"))
        return Group(kind, members)

    def members(self, mapping: Any, path: KeyPath) -> list[Clause | Group]:
        if not isinstance(mapping, dict):
            self.problems.append(Problem(path, "should be a mapping of attributes to values, or a list of such"))
            return []
        members: list[Clause | Group] = []
        for key, value in mapping.items():
            here = (*path, key)
            try:
                members.append(self.group(key, value, here) if key in GROUPS else self.attribute(key, value, here))
            except ValueError as error:
                self.problems.append(Problem(here, str(error)))
        return members

    def attribute(self, name: str, value: Any, path: KeyPath) -> Clause | Group:
        if self.attributes and name not in self.attributes:
            raise ValueError(unknown(f"{self.kind} attribute", name, self.attributes))
        if isinstance(value, list) or value == {}:
            raise ValueError("say what is meant: {in: […]} for one of several values, or {equals: …}")
        tests = value if isinstance(value, dict) else {"equals": value}
        return _all([Clause(name, op, self.operand(name, op, operand), path) for op, operand in tests.items()])

    def operand(self, attribute: str, name: str, operand: Any) -> Any:
        if name not in _OPERATORS:
            hint = did_you_mean(name, _OPERATORS) or f" For a nested attribute, write {attribute}.{name}."
            raise ValueError(f"{name!r} is not an operator.{hint}")
        if name == "in" and isinstance(operand, list):
            return [self.operand(attribute, "equals", option) for option in operand]
        if self.later(operand):
            return operand
        if name in ("equals", "not_equals") and self.attributes and operand is not None:
            if attribute == "event_type":
                return event_type(operand)
            return str(operand) if attribute in _NAMES else operand
        if name in ("starts_with", "ends_with", "matches"):
            if _kind(operand) not in (str, float):
                raise ValueError(f"{name} takes text")
            if name == "matches":
                _pattern(str(operand))
            return str(operand)
        if name == "in":
            raise ValueError("in takes a list")
        if name == "exists" and not isinstance(operand, bool):
            raise ValueError("exists takes true or false")
        if name in _ORDERS and _kind(operand) is not float:
            try:
                instant_of(str(operand))
            except ValueError:
                raise ValueError(f"{name} takes a number, or a time such as 2027-01-29T22:00:00Z") from None
        return operand


def _all(members: list[Clause | Group]) -> Clause | Group:
    return members[0] if len(members) == 1 else Group("all", members)


def _kind(value: Any) -> type:
    return float if type(value) is int else type(value)


def _same(value: Any, operand: Any) -> bool:
    return (type(value) is bool) is (type(operand) is bool) and value == operand


@lru_cache(maxsize=1024)
def _pattern(text: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(text, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        raise ValueError(f"{text[:100]!r} is not an RE2 pattern: {cause}") from None
