import os
import subprocess
import tempfile
import urllib.request
from pathlib import Path

import pytest
import yaml

from tests.support import compose

SERVICES = ["schedules", "matcher", "work-items", "console"]
SECRETS = {"POSTGRES_PASSWORD": "p@ss/word", "TIDEBELL_TOKEN": "token"}
CLUSTER = {"TIDEBELL_KAFKA": "127.0.0.1:19092", "TIDEBELL_DATABASE": "postgresql://127.0.0.1:15432/test"}


def config(variables):
    program = compose.compose_program() or pytest.skip("Compose is not installed: apt-get install docker-compose")
    environment = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ} | variables
    with tempfile.NamedTemporaryFile() as empty:  # In place of a person's own .env.
        command = [*program, "--file", str(compose.FILE), "--env-file", empty.name, "config"]
        return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    done = config(SECRETS)
    assert (done.returncode, done.stderr) == (0, "")
    return yaml.safe_load(done.stdout)["services"]


@pytest.mark.parametrize("name", SECRETS)
def test_no_secret_has_a_default(name):
    done = config(SECRETS | {name: ""})
    assert done.returncode != 0
    assert name in done.stderr


def test_ports_are_published_on_loopback_only(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    # The first generation of Compose prints the short form.
    assert [port.split(":")[0] if isinstance(port, str) else port["host_ip"] for port in ports] == ["127.0.0.1"] * 3


def test_every_service_is_checked_and_restarted_and_the_data_is_kept(services):
    assert services.keys() == {"kafka", "postgres", *SERVICES}
    for service in services.values():
        assert service["healthcheck"]["test"]
        assert service["restart"] == "unless-stopped"
    assert services["kafka"]["environment"]["KAFKA_LOG_DIRS"] in str(services["kafka"]["volumes"])
    assert "/var/lib/postgresql/data" in str(services["postgres"]["volumes"])


def test_only_the_console_has_the_token_and_the_image_is_not_root(services):
    assert [name for name, service in services.items() if "TIDEBELL_TOKEN" in service["environment"]] == ["console"]
    assert "\nUSER 10001\n" in (compose.ROOT / "infra/Dockerfile").read_text()


@pytest.mark.parametrize("name", SERVICES)
def test_a_process_gets_what_its_container_would(services, name):
    command, environment = compose.service_command(name, SECRETS | CLUSTER)
    assert [Path(command[0]).name, *command[1:]] == services[name]["command"] == ["tidebell", "serve", name]
    assert environment.items() >= (CLUSTER | {"TIDEBELL_HOST": "127.0.0.1"}).items()
    differing = {key for key, value in services[name]["environment"].items() if environment.get(key) != value}
    assert differing <= {*CLUSTER, "TIDEBELL_HOST", "TIDEBELL_PORT", "TIDEBELL_SECRETS_DIR"}


@pytest.mark.docker
@pytest.mark.timeout(1200)
def test_the_containers_become_healthy():
    if not compose.engine_runs():
        pytest.skip("no Docker engine is running")
    with compose.containers() as (project, environment):
        health = {container.Service: container.Health for container in project.get_containers()}
        assert health == dict.fromkeys(["kafka", "postgres", *SERVICES], "healthy")
        with urllib.request.urlopen(f"{environment['TIDEBELL_URL']}/healthz") as answer:
            assert answer.status == 200
