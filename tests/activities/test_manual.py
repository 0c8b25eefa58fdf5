import re
import subprocess
import sys
import tomllib

import pytest
from pydantic import ValidationError

from tests.activities.steps import run
from tests.activities.trees import plant
from tidebell_activities import find, names, registry
from tidebell_activities.reference import with_reference


@pytest.fixture
def manual(pytestconfig):
    return (pytestconfig.rootpath / "docs/activities.md").read_text(encoding="utf-8")


def example(manual, language):
    return re.search(f"```{language}\n(.*?)```", manual, re.DOTALL)[1]


@pytest.fixture
def plug_ins(manual, tmp_path, monkeypatch):
    """The manual's package, installed with entry points that are broken in three ways."""
    ((group, entries),) = tomllib.loads(example(manual, "toml"))["project"]["entry-points"].items()
    entries |= {"exits": "exits:nothing", "no_activity": "json:loads", "command": "disk_activities:check_disk"}
    files = {
        "disk_activities.py": example(manual, "python"),
        "exits.py": "raise SystemExit",
        "disk-1.dist-info/METADATA": "Name: disk\nVersion: 1\n",
        "disk-1.dist-info/entry_points.txt": "\n".join([f"[{group}]", *map(" = ".join, entries.items())]),
    }
    plant(tmp_path, files)
    monkeypatch.syspath_prepend(tmp_path)
    registry._plug_ins.cache_clear()
    yield
    registry._plug_ins.cache_clear()
    registry._load.cache_clear()


def test_the_reference_is_current(manual):
    assert manual == with_reference(manual), "Run: python -m tidebell_activities.reference"


def test_the_plug_in_example_runs(plug_ins, tmp_path):
    assert find("check_disk").summary == "Measure the free space on a disk."
    assert run("check_disk", {"path": str(tmp_path)}).error is None
    outputs, error = run("check_disk", {"path": str(tmp_path), "min_free_gb": 1e12})
    assert outputs["free_gb"] > 0 and error == f"{tmp_path} is nearly full."


def test_a_broken_plug_in_harms_only_itself(plug_ins, caplog):
    assert set(names()) - set(registry.built_in()) == {"check_disk"}
    assert find("exits") is None and find("command") is registry.built_in()["command"]
    assert "activity_not_loaded: exits" in caplog.text


def test_a_duration_is_validated():
    model = find("clean_up").inputs
    assert model(path="logs", older_than="2h").older_than.total_seconds == 7200
    with pytest.raises(ValidationError, match="has no unit"):
        model(path="logs", older_than=30)


def test_listing_activities_imports_no_client():
    script = "import sys, tidebell_activities.alertmanager; tidebell_activities.names(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"httpx", "paramiko", "smtplib", "ftplib"} & set(modules)
