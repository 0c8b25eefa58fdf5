"""The log on Apache Kafka. Needs the `cluster` extra."""

from tidebell_runtime.kafka.log import KafkaLog
from tidebell_runtime.kafka.publisher import TooLarge
from tidebell_runtime.kafka.settings import KafkaSettings

__all__ = ["KafkaLog", "KafkaSettings", "TooLarge"]
