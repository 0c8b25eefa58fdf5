"""Prints each window's start and end, read with the CloudEvents SDK: python subscribe.py"""

import os

from cloudevents.core.bindings.kafka import KafkaMessage, from_kafka_event
from kafka import KafkaConsumer

consumer = KafkaConsumer(
    os.environ.get("TIDEBELL_TOPIC_PREFIX", "") + "tidebell.events",
    bootstrap_servers=os.environ["TIDEBELL_KAFKA"].split(","),
    auto_offset_reset="earliest",
    isolation_level="read_committed",
)
seen = set()  # A record may be in the topic twice.
for record in consumer:
    try:
        event = from_kafka_event(KafkaMessage(dict(record.headers), record.key, record.value))
    except Exception:  # Anyone may write to the topic. Tidebell's dead letters say what is wrong with this one.
        continue
    data = event.get_data()
    if event.get_type() == "Scheduler.Event" and "window_id" in data and event.get_id() not in seen:
        seen.add(event.get_id())
        print(event.get_time().isoformat(), data["event_type"], data["time_range_name"], flush=True)
