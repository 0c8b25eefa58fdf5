"""Real Kafka and PostgreSQL for tests: one stack a session, and a database and topics of its own for each test."""

import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import pytest
import sqlalchemy as sa

from infra.stack import Missing, Secured, Stack
from tests.support import compose

_PACKAGES = {"java": "default-jre-headless", "mvn": "maven", "psql": "postgresql", "sshd": "openssh-server"}


@dataclass(frozen=True)
class Cluster:
    environment: dict[str, str]


def needs(program: str) -> str:
    """The program's path. Skips the test if it is not installed."""
    found = shutil.which(program, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not found:
        package = _PACKAGES.get(program, program)
        pytest.skip(f"{program} is not installed: apt-get install {package}", allow_module_level=True)
    return found


@contextmanager
def own_stack(brokers: int = 1, secured: Secured | None = None) -> Iterator[Stack]:
    """A stack of local processes, for tests that stop or kill them."""
    with ExitStack() as started:
        try:
            local = started.enter_context(Stack(brokers, secured))
        except Missing as error:
            pytest.skip(str(error))
        yield local


@contextmanager
def fresh_cluster(stack: Mapping[str, str]) -> Iterator[Cluster]:
    """An empty database and an unused topic prefix on the stack with this environment."""
    name = f"test_{secrets.token_hex(6)}"
    prefix = name.replace("_", "-") + "."
    url = sa.make_url(stack["TIDEBELL_DATABASE"])
    server = sa.create_engine(
        url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT", poolclass=sa.NullPool
    )
    with server.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
    try:
        yield Cluster(
            {
                "TIDEBELL_KAFKA": stack["TIDEBELL_KAFKA"],
                "TIDEBELL_DATABASE": url.set(database=name).render_as_string(hide_password=False),
                "TIDEBELL_TOPIC_PREFIX": prefix,
            }
        )
    finally:
        with server.connect() as connection:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
        _delete_topics(stack["TIDEBELL_KAFKA"], prefix)


def _delete_topics(servers: str, prefix: str) -> None:
    from kafka import KafkaAdminClient

    with KafkaAdminClient(bootstrap_servers=servers.split(",")) as admin:
        if names := [name for name in admin.list_topics() if name.startswith(prefix)]:
            admin.delete_topics(names)


@pytest.fixture(scope="session")
def stack() -> Iterator[Cluster]:
    """Shared by every test, so never to be stopped by one."""
    kafka, database = os.environ.get("TIDEBELL_TEST_KAFKA"), os.environ.get("TIDEBELL_TEST_DATABASE")
    if kafka and database:
        yield Cluster({"TIDEBELL_KAFKA": kafka, "TIDEBELL_DATABASE": database})
    elif compose.engine_runs():
        with compose.containers("kafka", "postgres") as (_, environment):
            yield Cluster({name: environment[name] for name in ("TIDEBELL_KAFKA", "TIDEBELL_DATABASE")})
    else:
        with own_stack() as local:
            yield Cluster(local.environment)


@pytest.fixture
def cluster(stack: Cluster) -> Iterator[Cluster]:
    with fresh_cluster(stack.environment) as fresh:
        yield fresh
