"""The examples in docs/calendar.md."""

import doctest
import re
from pathlib import Path

import pytest

from schedule_core import load
from tests.calendar.support import yaml

MANUAL = (Path(__file__).parents[2] / "docs" / "calendar.md").read_text(encoding="utf-8")


def blocks(language: str) -> list[str]:
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)


def test_the_python_example_runs_on_the_first_file(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    Path("calendar.yaml").write_text(blocks("yaml")[0], encoding="utf-8")
    example = doctest.DocTestParser().get_doctest("\n".join(blocks("pycon")), {}, "calendar.md", None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert (failed, attempted > 0) == (0, True)


def test_every_recurrence_in_the_table_loads() -> None:
    section = MANUAL.split("## Recurrences")[1].split("\n## ")[0]
    rules = re.findall(r"^\| `(\w+: .+?)` \|", section, re.MULTILINE)
    file = yaml(blocks("yaml")[0])
    file["schedules"] = {
        rule: {"daily": {}} | yaml(rule) if rule.startswith(("at", "off")) else yaml(rule) for rule in rules
    }
    for definition in file["schedules"].values():
        definition["starts"] = "2027-01-01"
    assert len(load(file).schedules) == len(rules) > 10
