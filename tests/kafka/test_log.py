import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest
from kafka import TopicPartition
from kafka.admin import ConfigResource, ConfigResourceType
from structlog.testing import capture_logs

from tests.kafka.helpers import Site, numbered
from tests.support.servers import eventually
from tidebell_contracts.topics import ALL, DEFINITIONS, EVENTS, MAX_RECORD_BYTES, ORDERED
from tidebell_runtime.kafka import TooLarge, feed
from tidebell_runtime.kafka.publisher import MAX_MESSAGE_BYTES
from tidebell_runtime.log import Message, Unreachable


def test_replicas_starting_together_create_the_topics(cluster):
    with closing(Site(cluster.environment)) as site, site.admin() as admin, capture_logs() as logged:
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda _: site.log.prepare(), range(3)))
        site.log.prepare()
        assert logged == []
        for topic in ALL:
            assert len(admin.describe_topics([site.name(topic)])[0]["partitions"]) == (1 if topic in ORDERED else 4)
            found = admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, site.name(topic))])
            config = {name: entry["value"] for name, entry in found["topic"][site.name(topic)].items()}
            assert config["retention.ms"] == "-1"
            assert config["cleanup.policy"] == "delete"
            assert config["max.message.bytes"] == str(MAX_RECORD_BYTES)


def test_a_topic_made_with_kafkas_defaults_is_reported(cluster):
    with closing(Site(cluster.environment)) as site, site.admin() as admin, capture_logs() as logged:
        admin.create_topics([site.name(EVENTS)], wait_for_metadata=True)
        site.log.prepare()
    assert {(line["log_level"], line["topic"]) for line in logged} == {("warning", site.name(EVENTS))}
    assert {line["setting"] for line in logged} == {"retention.ms", "message.timestamp.type", "max.message.bytes"}


def test_an_ordered_topic_with_two_partitions_is_refused(cluster):
    with closing(Site(cluster.environment)) as site, site.admin() as admin:
        admin.create_topics({site.name(DEFINITIONS): {"num_partitions": 2}}, wait_for_metadata=True)
        with pytest.raises(ValueError, match=f"{site.name(DEFINITIONS)} has 2 partitions"):
            site.log.prepare()


def test_what_is_published_is_read_from_any_position_by_any_thread(site):
    assert site.numbers(DEFINITIONS) == []
    site.log.publish(numbered(DEFINITIONS, 12_000))
    (last,) = site.log.read(DEFINITIONS, {0: 11_999})
    assert (last.topic, last.partition, last.offset, last.key, last.value) == (
        DEFINITIONS,
        0,
        11_999,
        "key-15",
        b"11999",
    )
    assert last.headers == [("content-type", b"application/cloudevents+json")]
    assert list(site.log.read(DEFINITIONS, {0: 12_000})) == []
    assert (site.log.lag(DEFINITIONS, {}), site.log.lag(DEFINITIONS, {0: 11_990})) == (12_000, 10)
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(site.numbers, [DEFINITIONS] * 3)) == [list(range(12_000))] * 3


def test_a_read_ends_where_the_topic_did_when_it_began(site):
    site.log.publish(numbered(DEFINITIONS, 3))
    reading = site.log.read(DEFINITIONS, {})
    next(reading)
    site.log.publish(numbered(DEFINITIONS, 3))
    assert [record.offset for record in reading] == [1, 2]


def test_the_largest_message_passes_and_a_larger_is_refused_with_its_batch(site):
    largest = Message(DEFINITIONS, "k", b"x" * (MAX_MESSAGE_BYTES - 1))
    with pytest.raises(TooLarge):
        site.log.publish([Message(DEFINITIONS, "k", b"small"), Message(DEFINITIONS, "é", largest.body)])
    site.log.publish([largest, largest])
    assert [len(record.value) for record in site.log.read(DEFINITIONS, {})] == [len(largest.value)] * 2
    following, positions = site.log.follow(DEFINITIONS, lambda: None), {}
    assert [record.offset for record in eventually(lambda: site.take(following, positions))] == [0]
    assert len(site.consume(following, positions, 2)) == 2


def test_a_record_that_the_broker_refuses_is_an_error(cluster):
    with closing(Site(cluster.environment)) as site, site.admin() as admin:
        admin.create_topics({site.name(EVENTS): {"configs": {"max.message.bytes": "1000"}}}, wait_for_metadata=True)
        with pytest.raises(Unreachable, match="MessageSizeTooLarge"):
            site.log.publish([Message(EVENTS, "k", b"x" * 2000)])


def test_other_peoples_records_are_read_and_followed(site):
    began = time.time()
    expected = site.publish_as_others_do()
    followed = site.consume(site.log.follow(EVENTS, lambda: None), {}, len(expected))
    assert [(record.key, record.value) for record in followed] == expected
    assert all(record.time > began - 1 for record in followed)
    assert list(site.log.read(EVENTS, {})) == followed
    assert list(site.log.read(EVENTS, {0: followed[-1].offset + 1})) == []
    assert [site.log.lag(EVENTS, {0: followed[-1].offset + past}) for past in (0, 1)] == [1, 0]


def test_a_feed_wakes_and_follows_the_positions_it_is_given(site):
    woken = threading.Event()
    following = site.log.follow(DEFINITIONS, woken.set)
    assert site.take(following, {}) == []
    site.log.publish(numbered(DEFINITIONS, 100))
    assert woken.wait(30)
    # Again, past what another replica took, back, and back to the head.
    for positions, first in [({}, 0), ({}, 0), ({0: 90}, 90), ({0: 10}, 10), ({}, 0)]:
        assert eventually(partial(site.take, following, positions))[0].offset == first
    assert site.log.trouble() is None


def test_a_full_feed_stops_fetching_and_jumps_ahead(site, monkeypatch):
    monkeypatch.setattr(feed, "BUFFER_BYTES", 1 << 20)
    site.log.publish([Message(DEFINITIONS, "k", b"x" * 100_000)] * 60)
    following = site.log.follow(DEFINITIONS, lambda: None)
    eventually(lambda: site.take(following, {0: 0}))
    time.sleep(0.5)
    assert len(site.take(following, {0: 0})) < 30
    assert [record.offset for record in site.consume(following, {0: 55}, 5)] == [55, 56, 57, 58, 59]


def test_a_flooded_partition_does_not_starve_the_rest_or_a_new_one(site, monkeypatch):
    monkeypatch.setattr(feed, "SURVEY_SECONDS", 0.2)
    site.log.publish(numbered(EVENTS, 3000, keys=1))
    following = site.log.follow(EVENTS, lambda: None)
    eventually(lambda: site.take(following, {}))
    with site.admin() as admin:
        admin.create_partitions({site.name(EVENTS): 5})
    eventually(lambda: 4 in site.log.heads(EVENTS))
    with site.producer() as producer:
        producer.send(site.name(EVENTS), b"late", partition=4).get(30)
    assert eventually(lambda: b"late" in [record.value for record in site.take(following, {}, limit=2)])


@pytest.mark.parametrize("position", [2, 11])
def test_a_position_that_the_log_lacks_is_never_skipped(site, position):
    site.log.publish(numbered(DEFINITIONS, 10))
    with site.admin() as admin:
        admin.delete_records({TopicPartition(site.name(DEFINITIONS), 0): 5})
    assert site.log.heads(DEFINITIONS) == {0: 5}
    assert site.numbers(DEFINITIONS) == [5, 6, 7, 8, 9]
    with pytest.raises(Unreachable, match=f"no offset {position} "):
        list(site.log.read(DEFINITIONS, {0: position}))
    following = site.log.follow(DEFINITIONS, lambda: None)
    site.take(following, {0: position})
    assert f"no offset {position} " in eventually(site.log.trouble)
    assert site.take(following, {0: position}) == []
    assert len(site.consume(following, {0: 5}, 5)) == 5
    assert site.log.trouble() is None


def test_a_refused_record_behind_one_that_fits_is_an_error_too(cluster):
    with closing(Site(cluster.environment)) as site, site.admin() as admin:
        admin.create_topics({site.name(EVENTS): {"configs": {"max.message.bytes": "1000"}}}, wait_for_metadata=True)
        with pytest.raises(Unreachable, match="MessageSizeTooLarge"):
            site.log.publish([Message(EVENTS, "k", b"small"), Message(EVENTS, "k", b"x" * 2000)])
