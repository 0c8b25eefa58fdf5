"""schemathesis, on every operation that `/openapi.json` describes."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.console.support import ESTATE, turning
from tests.support.system import TOKEN

# With real names among the generated ones, calls get past "there is no such schedule".
SETTINGS = """
[dictionaries.schedules]
values = ["Server Maintenance", "Disk Check"]
[dictionaries.timetables]
values = ["Maintenance Periods", "Holidays"]
[parameters]
"query.schedule" = { dictionary = "schedules", probability = 0.7 }
"body.schedule" = { dictionary = "schedules", probability = 0.7 }
"query.timetable" = { dictionary = "timetables", probability = 0.7 }
"body.timetable" = { dictionary = "timetables", probability = 0.7 }
"""


@pytest.mark.parametrize("environment", ["embedded"], indirect=True)
def test_no_generated_request_gets_a_server_error(system, tmp_path):
    # With no matcher and no work-item service, nothing that it applies or publishes can run a step.
    system.stop("matcher")
    system.stop("work-items")
    system.apply(ESTATE)
    (tmp_path / "schemathesis.toml").write_text(SETTINGS)
    command = [Path(sys.executable).parent / "schemathesis", "run", f"{system.url}/openapi.json"]
    command += [
        "--header",
        f"Authorization: Bearer {TOKEN}",
        "--checks",
        "not_a_server_error,response_schema_conformance",
    ]
    command += ["--phases", "fuzzing", "--max-examples", "12", "--seed", "7", "--generation-database", "none"]
    with turning(system):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr
