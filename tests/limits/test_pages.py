"""docs/limits.md and the settings in the docs stay in step with the code."""

import re
from importlib import import_module

from tests.support.compose import ROOT

SOURCES = {
    ".".join(file.relative_to(ROOT / folder).with_suffix("").parts): file.read_text()
    for folder in ("services", "libs", "contracts")
    for file in (ROOT / folder).rglob("*.py")
}
UNITS = {"": 1, "KiB": 2**10, "MiB": 2**20}


def test_every_limit_is_listed_with_its_value():
    rows = re.findall(r"\| ([\d,]+) ?(KiB|MiB|)[^|]*\| `([\w.]+)` \|$", (ROOT / "docs/limits.md").read_text(), re.M)
    listed = {name: int(number.replace(",", "")) * UNITS[unit] for number, unit, name in rows}
    assert listed == {
        f"{module}.{name}": getattr(import_module(module), name)
        for module, source in SOURCES.items()
        for name in re.findall(r"^(_?MAX_\w+) = ", source, re.M)
    }


def test_every_setting_is_documented():
    pages = "".join(page.read_text() for page in (ROOT / "docs").rglob("*.md"))
    named = {name for source in SOURCES.values() for name in re.findall(r"TIDEBELL_[A-Z_]+", source)}
    assert {name for name in named if name not in pages} == set()
