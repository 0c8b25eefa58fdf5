"""The log as users meet it: `replay`, and another client that writes to Kafka and reads from it."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial

import orjson
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from benchmarks.harness import Figure, expect, until
from benchmarks.trials import Feature, Trial, in_each_mode
from tests.support.processes import Deployment
from tidebell_contracts.topics import EVENTS

Written = tuple[bytes, list[tuple[str, bytes]]]


def _replay(trial: Trial) -> None:
    """With a narrower trigger, which loses the first half of the work items."""
    trial.define({"do": "end"})
    trial.run()
    trial.seconds = trial.cpu_seconds = 0
    definitions = trial.client.get("definitions")
    narrower = {"event": {"type": trial.name, "all": {"n": {"at_least": trial.size // 2}}}}
    definitions["workflows"][trial.name]["triggers"] = [narrower]
    (path := trial.folder / "narrower.json").write_bytes(orjson.dumps(definitions))
    with trial.timing():
        lines = trial.deployment.cli("replay", path, "--json", check=True).stdout.splitlines()
    found = {(it["change"], it["event_id"]) for it in map(orjson.loads, lines)}
    expect(found == {("lost", f"{trial.name}-{n}") for n in range(trial.size // 2)}, "the differences")


def _events_topic(trial: Trial) -> tuple[str, str]:
    environment = trial.deployment.environment
    return environment["TIDEBELL_KAFKA"], environment["TIDEBELL_TOPIC_PREFIX"] + EVENTS


def _produce(trial: Trial, records: list[Written]) -> None:
    servers, topic = _events_topic(trial)
    with closing(KafkaProducer(bootstrap_servers=servers, acks="all")) as producer, trial.timing():
        for number, (value, headers) in enumerate(records):
            producer.send(topic, value, str(number).encode(), headers)
        producer.flush()


def _written(mode: str, kind: str, number: int) -> Written:
    attributes = {"specversion": "1.0", "id": f"{kind}-{number}", "source": "/benchmark", "type": kind}
    if mode == "structured":
        return orjson.dumps(attributes | {"data": {"n": number}}), []
    headers = [(f"ce_{name}", value.encode()) for name, value in attributes.items()]
    return orjson.dumps({"n": number}), [*headers, ("content-type", b"application/json")]


def _round_trip(mode: str, trial: Trial) -> None:
    """Each event starts a work item that publishes a reply."""
    trial.define({"do": "publish_event", "with": {"type": "Reply", "data": {"n": "${{ event.n }}"}}})
    (servers, topic), replies = _events_topic(trial), set()
    with closing(KafkaConsumer(bootstrap_servers=servers, isolation_level="read_committed")) as consumer:
        partitions = [TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)]
        consumer.assign(partitions)
        for partition, end in consumer.end_offsets(partitions).items():
            consumer.seek(partition, end)

        def all_replied() -> bool:
            events = (orjson.loads(it.value) for records in consumer.poll(100).values() for it in records)
            replies.update(event["data"]["n"] for event in events if event.get("type") == "Reply")
            return len(replies) >= trial.size

        _produce(trial, [_written(mode, trial.name, n) for n in range(trial.size)])
        with trial.timing():
            until(all_replied, 300, every=0)
    expect(replies == set(range(trial.size)), "one reply each")


def _dead_letters(trial: Trial) -> None:
    """They are set aside and listed, and one in a hundred is shown."""
    before = trial.client.get("status")["dead_letters"]
    _produce(trial, [(f"junk {n}".encode(), []) for n in range(trial.size)])
    with trial.timing():
        until(lambda: trial.client.get("status")["dead_letters"] >= before + trial.size)
        letters = list(trial.client.pages("dead-letters", order="oldest"))[before:]
        shown = [trial.client.get(f"dead-letters/{it['id']}")["offset"] for it in letters[::100]]
    expect(len(letters) == trial.size and shown == [it["offset"] for it in letters[::100]], "one letter each")


def _features(deployment: Deployment) -> list[Feature]:
    # It comes first, since it reads the whole log.
    replay = Feature("replay, by the CLI", _replay, 20_000)
    on_kafka = [
        *(Feature(f"to Kafka and back, {it}", partial(_round_trip, it), 20_000) for it in ("structured", "binary")),
        Feature("dead letters", _dead_letters, 10_000),
    ]
    return [replay, *on_kafka] if deployment.is_cluster else [replay]


def topics(scale: float) -> Iterator[Figure]:
    return in_each_mode(_features, scale)
