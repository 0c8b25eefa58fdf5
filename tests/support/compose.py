"""docker-compose.yml for tests: as containers where an engine runs, and as plain processes anywhere."""

import os
import re
import secrets
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import pytest
import yaml

from infra.server import free_port

ROOT = Path(__file__).resolve().parents[2]
FILE = ROOT / "docker-compose.yml"
TOKEN = "token-for-tests-0123456789abcdef"

_VARIABLE = re.compile(r"\$\{(\w+)(?::([-?])([^}]*))?\}")


def _succeeds(*command: str) -> bool:
    try:
        return subprocess.run(command, capture_output=True, timeout=20).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


@cache
def compose_program() -> list[str] | None:
    if _succeeds("docker", "compose", "version"):
        return ["docker", "compose"]
    found = shutil.which("docker-compose", path=f"{ROOT / '.cache/compose/bin'}{os.pathsep}{os.environ['PATH']}")
    return [found] if found else None


@cache
def engine_runs() -> bool:
    return compose_program() == ["docker", "compose"] and _succeeds("docker", "info")


@contextmanager
def containers(*services: str) -> Iterator[tuple[Any, dict[str, str]]]:
    """Brings the services up, or all if none is named. Yields the project, and the environment that reaches it."""
    from testcontainers.compose import DockerCompose

    ports = {name: str(free_port()) for name in ("KAFKA_PORT", "POSTGRES_PORT", "CONSOLE_PORT")}
    password = secrets.token_hex(12)
    variables = ports | {"POSTGRES_PASSWORD": password, "TIDEBELL_TOKEN": TOKEN}

    class Project(DockerCompose):
        def _run_command(self, *args: Any, **options: Any) -> Any:
            with pytest.MonkeyPatch.context() as patch:
                for name, value in variables.items():
                    patch.setenv(name, value)
                return super()._run_command(*args, **options)

    project = Project(ROOT, FILE.name, build=True, services=list(services) or None)
    # Leaving removes the project's volumes, so it must never be the one that a person runs.
    project.compose_command_property.extend(["--project-name", f"tidebell-test-{secrets.token_hex(4)}"])
    with project:
        try:
            yield (
                project,
                {
                    "TIDEBELL_KAFKA": f"127.0.0.1:{ports['KAFKA_PORT']}",
                    "TIDEBELL_DATABASE": f"postgresql://tidebell:{password}@127.0.0.1:{ports['POSTGRES_PORT']}/tidebell",
                    "TIDEBELL_URL": f"http://127.0.0.1:{ports['CONSOLE_PORT']}",
                },
            )
        finally:
            project.services = None  # So that its network goes too.


def interpolate(text: str, variables: Mapping[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        name, operator, rest = found.groups()
        if not variables.get(name) and operator == "?":
            raise KeyError(f"{name}: {rest}")
        return variables.get(name) or rest or ""

    return _VARIABLE.sub(value, text)


def service_command(name: str, overrides: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    """The service's command and its whole environment, to run as a process on loopback and a free TIDEBELL_PORT.

    `overrides` fills in the file's variables and then wins over its values. It must hold a cluster's environment.
    """
    if missing := {"TIDEBELL_KAFKA", "TIDEBELL_DATABASE"} - overrides.keys():
        raise KeyError(f"the overrides lack {', '.join(sorted(missing))}")
    service = yaml.safe_load(FILE.read_text())["services"][name]
    variables = {"POSTGRES_PASSWORD": "the URL has the real one", "TIDEBELL_TOKEN": TOKEN, **overrides}
    declared = {key: interpolate(str(value), variables) for key, value in service["environment"].items()}
    declared.pop("TIDEBELL_SECRETS_DIR", None)  # A path inside the container.

    programs = Path(sys.executable).parent
    image = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", "PYTHONUNBUFFERED": "1"}
    local = {"TIDEBELL_HOST": "127.0.0.1", "TIDEBELL_PORT": str(free_port())}
    program, *arguments = (interpolate(word, variables) for word in service["command"])
    return [str(programs / program), *arguments], {**image, **declared, **local, **overrides}
