"""Making the topics, and noticing when someone has made them otherwise."""

import time
from collections.abc import Iterator, Mapping
from typing import Any

import structlog
from kafka import OffsetAndMetadata, TopicPartition, errors
from kafka.admin import ConfigResource, ConfigResourceType

from tidebell_contracts import topics
from tidebell_runtime.kafka import clients
from tidebell_runtime.kafka.settings import KafkaSettings
from tidebell_runtime.log import Positions, Unreachable

CONFIG = {
    "retention.ms": "-1",
    "retention.bytes": "-1",
    "cleanup.policy": "delete",
    "message.timestamp.type": "LogAppendTime",
    "max.message.bytes": str(topics.MAX_RECORD_BYTES),
    "unclean.leader.election.enable": "false",
}
_AT_LEAST = ("max.message.bytes", "min.insync.replicas", "replicas")

# A new cluster makes its coordinators only when one is first asked for.
_NO_COORDINATOR_YET = (
    errors.CoordinatorNotAvailableError,
    errors.CoordinatorLoadInProgressError,
    errors.NotCoordinatorError,
)


class Admin:
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._clients = clients.Pool(settings, clients.admin)
        self._first_ids: dict[str, str] = {}

    def prepare(self) -> None:
        names = {self._settings.prefix + topic: topic for topic in topics.ALL}
        with self._clients.lend() as client:
            replicas = min(3, len(client.describe_cluster()["brokers"]))
            config = CONFIG | {"min.insync.replicas": "2" if replicas == 3 else "1"}
            found = {t["name"]: t["partitions"] for t in client.describe_topics(list(names)) if t["partitions"]}
            if found:
                _inspect(client, found, names, config | {"replicas": str(replicas)})
            missing = {
                name: {
                    "num_partitions": 1 if topic in topics.ORDERED else self._settings.partitions,
                    "replication_factor": replicas,
                    "configs": config,
                }
                for name, topic in names.items()
                if name not in found
            }
            if missing:
                for result in client.create_topics(missing, raise_errors=False)["topics"]:
                    # Every service does this as it starts, so another may have been quicker.
                    if result["error_code"] not in (0, errors.TopicAlreadyExistsError.errno):
                        raise errors.for_code(result["error_code"])(f"{result['name']}: {result['error_message']}")
                client.wait_for_topics(list(missing), clients.TIMEOUT_MS)

    def partitions(self, topic: str) -> list[int]:
        if topic in topics.ORDERED:
            return [0]
        return sorted(partition["partition_index"] for partition in self._describe(topic)["partitions"])

    def id_of(self, topic: str) -> str:
        """A topic that is deleted and made again has a new one, and its offsets mean other records."""
        found = str(self._describe(topic).get("topic_id"))
        if self._first_ids.setdefault(topic, found) != found:
            raise Unreachable(made_again(topic))
        return found

    def matcher_positions(self) -> Positions:
        group, events = self._settings.matcher_group, self._settings.prefix + topics.EVENTS
        deadline = time.monotonic() + clients.TIMEOUT_MS / 1000
        committed = None
        with self._clients.lend() as client:
            while committed is None:
                try:
                    committed = client.list_group_offsets(group)[group]
                except _NO_COORDINATOR_YET:
                    if time.monotonic() > deadline:
                        raise
                    time.sleep(0.1)
        return {tp.partition: at.offset for tp, at in committed.items() if tp.topic == events and at.offset >= 0}

    def set_matcher_positions(self, positions: Positions) -> None:
        """Kafka declines if the group has a member, which has then done this already."""
        events = self._settings.prefix + topics.EVENTS
        offsets = {TopicPartition(events, number): OffsetAndMetadata(at, "", -1) for number, at in positions.items()}
        with self._clients.lend() as client:
            for error in client.alter_group_offsets(self._settings.matcher_group, offsets).values():
                if error not in (errors.NoError, errors.UnknownMemberIdError):
                    raise error(self._settings.matcher_group)

    def close(self) -> None:
        self._clients.close()

    def _describe(self, topic: str) -> Any:
        with self._clients.lend() as client:
            (found,) = client.describe_topics([self._settings.prefix + topic])
            if found["error_code"]:
                raise errors.for_code(found["error_code"])(self._settings.prefix + topic)
        return found


def made_again(name: str) -> str:
    return f"the topic {name} was made again. Stop every service, restore it if you can, and run `tidebell rebuild`"


def _inspect(client: Any, found: Mapping[str, Any], names: Mapping[str, str], wanted: Mapping[str, str]) -> None:
    resources = [ConfigResource(ConfigResourceType.TOPIC, name) for name in found]
    configs = client.describe_configs(resources, config_filter="all").get("topic", {})
    for name, partitions in found.items():
        if names[name] in topics.ORDERED and len(partitions) > 1:
            raise ValueError(f"the topic {name} has {len(partitions)} partitions, and must have one to keep its order")
        actual = {setting: entry["value"] for setting, entry in configs.get(name, {}).items()}
        actual["replicas"] = str(min(len(partition["replica_nodes"]) for partition in partitions))
        for setting in _harmful(actual, wanted):
            structlog.get_logger().warning(
                "kafka_topic_unsafe", topic=name, setting=setting, found=actual[setting], wanted=wanted[setting]
            )


def _harmful(actual: Mapping[str, str], wanted: Mapping[str, str]) -> Iterator[str]:
    for setting, value in wanted.items():
        if setting in actual and (
            int(actual[setting]) < int(value) if setting in _AT_LEAST else actual[setting] != value
        ):
            yield setting
