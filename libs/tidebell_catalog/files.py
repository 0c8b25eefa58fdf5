"""Definitions as people keep them: one YAML file, or a folder of them."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from schedule_core import DefinitionError, Document, Problem, read_yaml, read_yaml_file, uses_local_time
from schedule_core.errors import KeyPath
from schedule_core.times import parse_moment
from tidebell_catalog.normalize import Definitions, normalize, written, zone_of
from tidebell_catalog.problems import refuse_any
from tidebell_catalog.references import steps_in
from tidebell_catalog.templates import is_literal
from tidebell_contracts.applies import KINDS, Kind


@dataclass
class Source:
    """Normalized definitions that remember where they were written."""

    definitions: Definitions = field(default_factory=dict)
    homes: dict[KeyPath, tuple[str, Document]] = field(default_factory=dict)

    def locate(self, problem: Problem) -> Problem:
        home = self.homes.get(problem.path[:2])
        return _placed(problem, *home) if home else problem

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Gives file and line to problems that were found later, by a plan or by a server."""
        try:
            yield
        except DefinitionError as error:
            raise DefinitionError([self.locate(problem) for problem in error.problems]) from None


def read_path(path: Path, only: Collection[Kind] = KINDS) -> Source:
    files = [path]
    if path.is_dir():
        visible = (f for f in path.rglob("*") if not any(part.startswith(".") for part in f.relative_to(path).parts))
        files = sorted(file for file in visible if file.suffix.lower() in (".yaml", ".yml") and not file.is_dir())
    if not files:
        raise DefinitionError([Problem((), "the folder has no .yaml or .yml file", str(path))])
    return _merged([(str(file), read_yaml_file(file), file.parent) for file in files], only)


def read_text(text: str, name: str) -> Source:
    return _merged([(name, read_yaml(text, name), None)], KINDS)


def as_yaml(definitions: Any) -> str:
    class Dumper(yaml.CSafeDumper):
        def ignore_aliases(self, data: Any) -> bool:
            return True

    # PyYAML quotes by YAML 1.1, which would leave a text such as 1e3 to be read back as a number.
    Dumper.add_implicit_resolver(
        "tag:yaml.org,2002:float", re.compile(r"[-+.\d][-+.\deExXoa-fA-F]*$"), list("-+.0123456789")
    )
    return yaml.dump(definitions, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=120)


def _merged(documents: list[tuple[str, Document, Path | None]], only: Collection[Kind]) -> Source:
    source = Source()
    problems: list[Problem] = []
    for name, document, folder in documents:
        try:
            definitions = normalize(document.value, folder, only=only)
        except DefinitionError as error:
            problems += [_placed(problem, name, document) for problem in error.problems]
            continue
        for kind, bodies in definitions.items():
            source.definitions.setdefault(kind, {}).update(bodies)
            for key in ((kind, defined) for defined in bodies):
                if earlier := source.homes.get(key):
                    where = f"{earlier[0]}:{earlier[1].line_of(key)}"
                    problems.append(_placed(Problem(key, f"is already defined at {where}"), name, document))
                source.homes[key] = (name, document)
    refuse_any(problems)
    refuse_any(list(_without_zone(documents)))
    return source


def _without_zone(documents: list[tuple[str, Document, Path | None]]) -> Iterator[Problem]:
    """Beside a file that sets a zone, reading another's local times as UTC would hardly be what was meant."""
    zoned = next(((name, zone) for name, document, _ in documents if (zone := zone_of(document.value))), None)
    for name, document, _ in documents:
        if zoned and not zone_of(document.value):
            message = f"gives local times, but this file has no time_zone, while {zoned[0]} has {zoned[1]}; add one"
            local = ((kind, it) for kind, it, value in written(document.value) if _is_local(kind, value))
            if path := next(local, None):
                yield _placed(Problem(path, message), name, document)


def _is_local(kind: Kind, value: dict[str, Any]) -> bool:
    if kind in ("schedules", "timetables"):
        return uses_local_time(kind, value)
    if kind != "workflows" or value.get("time_zone"):
        return False
    inputs = [step.get("with") or {} for _, step in steps_in(value) if step.get("do") in ("pause", "check_time")]
    times = [str(given[key]) for given in inputs for key in ("until", "time") if given.get(key)]
    return any(is_literal(time) and _needs_zone(time) for time in times)


def _needs_zone(time: str) -> bool:
    try:
        return parse_moment(time).utc_offset is None
    except ValueError:  # A time of day alone, or `now`.
        return time != "now"


def _placed(problem: Problem, file: str, document: Document) -> Problem:
    return problem if problem.file else replace(problem, file=file, line=document.line_of(problem.path))
