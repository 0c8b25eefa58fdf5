import threading

import pytest
from kafka.admin import ConfigResource, ConfigResourceType
from structlog.testing import capture_logs

from tests.kafka.helpers import numbered, prepared
from tests.support.servers import eventually
from tests.support.stack import fresh_cluster, own_stack
from tidebell_contracts.topics import DEFINITIONS, EVENTS, SCHEDULE_HISTORY
from tidebell_runtime.kafka import trouble
from tidebell_runtime.log import Unreachable

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def shared_brokers():
    with own_stack(brokers=3) as stack:
        yield stack


@pytest.fixture
def three_brokers(shared_brokers):
    shared_brokers.kafka.start()  # Any that a test before has killed.
    return shared_brokers


def test_everything_waits_out_the_loss_of_kafka_and_then_of_the_database(start_worker, monkeypatch):
    monkeypatch.setattr(trouble, "REPEAT_SECONDS", 3600)  # However long the broker takes to start.
    with own_stack() as stack, prepared(stack.environment) as site, capture_logs() as logged:
        assert site.log.matcher_positions() == {}
        running, following, positions = start_worker(site.environment), site.log.follow(EVENTS, lambda: None), {}
        site.stage(numbered(EVENTS, 10))
        site.consume(following, positions, 10)
        running.wait_for("healthy")

        stack.kafka.kill()
        starting, published = start_worker(site.environment), threading.Event()
        site.stage(numbered(EVENTS, 10, start=10) + numbered(SCHEDULE_HISTORY, 10))
        site.log.when_published("sender", published.set)
        with pytest.raises(Unreachable, match=stack.kafka.address):
            list(site.log.read(DEFINITIONS, {}))
        assert stack.kafka.address in eventually(site.log.trouble)
        running.wait_for(f"Kafka at {stack.kafka.address} is not available")
        starting.wait_for(f"Kafka at {stack.kafka.address} is not available")
        eventually(lambda: any(line["event"] == "kafka_relay_retrying" for line in logged))
        assert (published.is_set(), site.unsent()) == (False, 20)

        stack.kafka.start()
        assert published.wait(45)
        assert site.numbers(SCHEDULE_HISTORY) == list(range(10))
        assert {int(record.value) for record in site.consume(following, positions, 10)} == set(range(10, 20))
        eventually(lambda: {int(found["value"]) for found in site.matched()} == set(range(20)))
        running.wait_for("healthy")
        starting.wait_for("healthy")
        eventually(lambda: site.log.trouble() is None)
        assert [line["event"] for line in logged].count("kafka_relay_retrying") == 1

        stack.postgres.kill()
        assert "database" in eventually(site.log.trouble)
        stack.postgres.start()
        site.stage(numbered(SCHEDULE_HISTORY, 1, start=10))
        site.log.drain("sender")
        assert list(dict.fromkeys(site.numbers(SCHEDULE_HISTORY))) == list(range(11))


def test_a_coordinator_that_has_moved_is_not_taken_to_have_no_offsets(three_brokers, start_worker):
    with fresh_cluster(three_brokers.environment) as cluster, prepared(cluster.environment) as site:
        site.log.publish(numbered(EVENTS, 20))
        first = start_worker(site.environment)
        eventually(lambda: sum(site.log.matcher_positions().values()) == 20)
        first.process.terminate()
        first.process.wait(30)
        before = site.matched()

        start_worker(site.environment | {"COORDINATOR_MOVES": "yes"}).wait_for("healthy")
        site.log.publish(numbered(EVENTS, 20, start=20))
        eventually(lambda: sum(site.log.matcher_positions().values()) == 40)
        assert [found for found in site.matched() if int(found["value"]) < 20] == before


def test_three_brokers_survive_the_loss_of_a_leader(three_brokers):
    with prepared(three_brokers.environment) as site:
        with site.admin() as admin:
            (partition,) = admin.describe_topics([SCHEDULE_HISTORY])[0]["partitions"]
            config = admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, SCHEDULE_HISTORY)])
        assert len(partition["replica_nodes"]) == 3
        assert config["topic"][SCHEDULE_HISTORY]["min.insync.replicas"]["value"] == "2"
        following, positions = site.log.follow(SCHEDULE_HISTORY, lambda: None), {}
        site.stage(numbered(SCHEDULE_HISTORY, 100))
        records = site.consume(following, positions, 100)

        three_brokers.kafka.brokers[partition["leader_id"]].kill()
        site.stage(numbered(SCHEDULE_HISTORY, 100, start=100))
        site.log.drain("sender")
        records += site.consume(following, positions, len(eventually(lambda: site.numbers(SCHEDULE_HISTORY))) - 100)
        assert list(dict.fromkeys(int(record.value) for record in records)) == list(range(200))
