"""The manual's examples run, its links lead somewhere, and it names every command."""

import re
from pathlib import Path

import pytest

from tests.support.system import TOKEN
from tidebell.cli import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def example(page, language="yaml"):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]


def test_the_readmes_job(embedded):
    embedded.apply(example("README.md"))
    embedded.advance("2027-01-30T03:00:00Z")
    assert embedded.holds() == ["exch-01", "exch-02"]
    embedded.advance("4h")
    assert (embedded.states(), embedded.holds()) == (["completed"], [])


def test_schedules(embedded):
    embedded.apply(example("docs/schedules.md") + "    always_active: true")
    embedded.jump("48h30m")
    assert len(embedded.events()) == 24


def test_triggers(embedded):
    embedded.apply(example("docs/triggers.md"))
    embedded.emit("Monitoring.Alert", {"host": "db-2", "disk": {"used": 99}, "environment": "test"})
    embedded.emit("Monitoring.Alert", {"host": "db-1", "disk": {"used": 95}})
    assert (len(embedded.items()), embedded.outputs("log")) == (1, {"message": "db-1 is 95% full"})


def test_workflows(embedded):
    embedded.apply(example("docs/workflows.md").replace("restart-server", "echo"))
    embedded.emit("Restart.Asked", {"ticket": 7})
    embedded.emit("Restart.Approved", {"ticket": 7})
    assert embedded.outputs("log") == {"message": "Ticket 7: completed"}


def test_python(embedded, monkeypatch, capsys):
    monkeypatch.setenv("TIDEBELL_URL", embedded.url)
    monkeypatch.setenv("TIDEBELL_TOKEN", TOKEN)
    for _ in range(2):
        embedded.call(exec, example("docs/python.md", "python"), {})
    assert (capsys.readouterr().out, len(embedded.items())) == ("completed\n" * 2, 1)


def test_every_command_is_in_the_list():
    text = (ROOT / "docs/commands.md").read_text()
    assert [name for name in main.commands if f"`{name}" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings], target
