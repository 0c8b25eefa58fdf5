"""docs/api.md against the API."""

import os
import re
import subprocess
from pathlib import Path

from tests.console.support import operations, web
from tests.support.processes import PROGRAM
from tests.support.system import TOKEN

MANUAL = (Path(__file__).parents[2] / "docs/api.md").read_text()


def test_its_example_runs(embedded):
    path = f"{Path(PROGRAM).parent}{os.pathsep}{os.environ['PATH']}"
    reaching = {"PATH": path, "TIDEBELL_URL": embedded.url, "TIDEBELL_TOKEN": TOKEN}
    script = re.search(r"```sh\n(.*?)```", MANUAL, re.DOTALL)[1]
    done = subprocess.run(["bash", "-ec", script], env=reaching, capture_output=True, text=True)
    assert done.stdout == '{"count":1}{"items":[],"next":null}', done.stderr


def test_it_lists_every_operation_and_metric(embedded):
    rows = [line.split("|")[2:4] for line in MANUAL.split("## Operations")[1].split("##")[0].splitlines()]
    listed = {
        f"{method} /api/{path}"
        for row in rows
        for method, cell in zip(("GET", "POST"), row, strict=False)
        for path in re.findall("`(.+?)`", cell)
    }
    assert listed == operations(embedded) - {"GET /metrics"}
    metrics = web(embedded.url, TOKEN).get("/metrics").text
    assert set(re.findall(r"`(tidebell_\w+)`", MANUAL)) == set(re.findall(r"# TYPE (\w+)", metrics))
