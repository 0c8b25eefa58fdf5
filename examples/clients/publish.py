"""Publishes one event with the CloudEvents SDK: python publish.py structured|binary TYPE JSON"""

import json
import os
import sys
import uuid

from cloudevents.core.bindings.kafka import to_binary_event, to_structured_event
from cloudevents.core.v1.event import CloudEvent
from kafka import KafkaProducer

mode, kind, data = sys.argv[1:]
# Tidebell takes a repeated source and id as one event, so keep the id if you send it again.
attributes = {"type": kind, "source": "/examples", "id": uuid.uuid4().hex, "datacontenttype": "application/json"}
message = {"structured": to_structured_event, "binary": to_binary_event}[mode](CloudEvent(attributes, json.loads(data)))

topic = os.environ.get("TIDEBELL_TOPIC_PREFIX", "") + "tidebell.events"
producer = KafkaProducer(bootstrap_servers=os.environ["TIDEBELL_KAFKA"].split(","))
producer.send(topic, message.value, headers=list(message.headers.items())).get(30)
producer.close()
