"""Against a listener that requires TLS and a login."""

import logging
import threading
from contextlib import closing

import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from infra.stack import Secured
from tests.kafka.helpers import Site, numbered, prepared
from tests.support.processes import Deployment
from tests.support.servers import eventually
from tests.support.stack import fresh_cluster, own_stack
from tidebell.rebuilding.installation import rebuild
from tidebell_contracts.topics import EVENTS
from tidebell_runtime.kafka import clients
from tidebell_runtime.log import Unreachable

pytestmark = pytest.mark.cluster

PASSWORD = "correct-horse"


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (folder / "broker.pem").write_bytes(key + issued.cert_chain_pems[0].bytes())
    authority.cert_pem.write_to_path(folder / "ca.pem")
    with own_stack(secured=Secured(folder / "broker.pem", "ops", PASSWORD)) as stack:
        yield (
            stack,
            {
                "TIDEBELL_KAFKA": stack.kafka.secured_address,
                "TIDEBELL_KAFKA_CA_FILE": str(folder / "ca.pem"),
                "TIDEBELL_KAFKA_SASL_MECHANISM": "PLAIN",
                "TIDEBELL_KAFKA_USERNAME": "ops",
                "TIDEBELL_KAFKA_PASSWORD": PASSWORD,
            },
        )


@pytest.fixture
def environment(secured):
    stack, login = secured
    with fresh_cluster(stack.environment) as cluster:
        yield cluster.environment | login


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_both_clients_log_in(environment, mechanism, start_worker, caplog):
    caplog.set_level(logging.DEBUG, "kafka")
    environment["TIDEBELL_KAFKA_SASL_MECHANISM"] = mechanism
    with prepared(environment) as site:
        worker = start_worker(environment)
        site.log.publish(numbered(EVENTS, 10))
        assert eventually(lambda: len(site.matched()) == 10)
    assert PASSWORD not in caplog.text + worker.said("stderr")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"TIDEBELL_KAFKA_PASSWORD": "wrong"}, "(Authentication failed|username and password)"),
        ({"TIDEBELL_KAFKA_CA_FILE": "", "TIDEBELL_KAFKA_TLS": "true"}, "certificate verify failed"),
        ({"TIDEBELL_KAFKA": "localhost:{port}"}, "not valid for 'localhost'"),
        ({"TIDEBELL_KAFKA_CA_FILE": ""}, "is not available"),
    ],
)
def test_a_refusal_is_named_and_leaves_no_thread(environment, change, cause, monkeypatch):
    monkeypatch.setattr(clients, "TIMEOUT_MS", 1000)
    port, before = environment["TIDEBELL_KAFKA"].split(":")[1], set(threading.enumerate())
    changed = environment | {name: value.format(port=port) for name, value in change.items()}
    with closing(Site(changed)) as site, pytest.raises(Unreachable, match=f"Kafka at {site.settings.address}.*{cause}"):
        site.log.prepare()
    assert set(threading.enumerate()) <= before


def test_an_installation_runs_and_is_rebuilt_behind_the_login(environment, tmp_path):
    with closing(Deployment(environment, tmp_path)) as deployment:
        client = deployment.start().client
        step = {"do": "log", "with": {"message": "hello"}}
        client.apply({"workflows": {"W": {"triggers": [{"event": {"type": "Go"}}], "steps": [step]}}})
        client.publish("Go", source="/tests")
        assert eventually(lambda: deployment.states() == ["completed"])
    assert rebuild(environment)["work_items"] == 1
