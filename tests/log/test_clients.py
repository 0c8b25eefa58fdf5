"""Clients that share no code with Tidebell, against the services as real processes on real Kafka."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from kafka import KafkaProducer

from schedule_core import read_yaml
from tests.support.processes import Deployment, eventually
from tests.support.stack import fresh_cluster, needs
from tidebell_contracts import topics

needs("kcat")

ROOT = Path(__file__).parents[2]
SUBSCRIBE, PUBLISH = re.findall("```sh\n(.*?)```", (ROOT / "docs/subscribing.md").read_text(), re.DOTALL)
DEFINITIONS = """
timetables: {T: {ranges: {Night: {once: "2099-01-01 01:00", duration: 1h}}}}
schedules: {Windows: {time_ranges: {of: [T]}, always_active: true}}
workflows:
  Note:
    triggers: [{event: {type: Ticket.Opened}}]
    steps: [{do: log, with: {message: "${{ event.priority }}"}}]
"""


@pytest.fixture(scope="module")
def site(stack, tmp_path_factory):
    with fresh_cluster(stack.environment) as cluster:
        deployment = Deployment(cluster.environment, tmp_path_factory.mktemp("clients"))
        try:
            deployment.start().client.apply(read_yaml(DEFINITIONS, "test").value)
            deployment.topic = cluster.environment["TIDEBELL_TOPIC_PREFIX"] + topics.EVENTS
            deployment.outside = {"PATH": os.environ["PATH"], **cluster.environment}
            yield deployment
        finally:
            deployment.close()


def run(site, *command, **options):
    return subprocess.run(command, env=site.outside, check=True, capture_output=True, text=True, timeout=60, **options)


def kcat(site, lines, *options):
    run(site, "kcat", "-P", "-b", site.outside["TIDEBELL_KAFKA"], "-t", site.topic, *options, input="\n".join(lines))


def ticket(name, number=0):
    event = {"specversion": "1.0", "id": f"{name}-{number}", "source": "/t", "type": "Ticket.Opened"}
    return json.dumps(event | {"data": {"priority": name}})


def noted(site):
    done = site.client.work_items(state="completed")
    return [site.client.work_item(item["id"])["steps"][0]["outputs"]["message"] for item in done]


def test_the_manual_s_kcat_lines(site):
    for _ in range(2):
        run(site, "sh", "-ec", PUBLISH)
    assert eventually(lambda: noted(site).count("1")) == 1
    site.client.run_now("Windows", range="Night", length="1s")
    eventually(lambda: '"event_type":"End of Time Range"' in run(site, "sh", "-ec", SUBSCRIBE).stdout)
    assert noted(site).count("1") == 1


@pytest.mark.parametrize("mode", ["structured", "binary"])
def test_the_sdk_publishes(site, mode):
    run(
        site,
        sys.executable,
        ROOT / "examples/clients/publish.py",
        mode,
        "Ticket.Opened",
        json.dumps({"priority": mode}),
    )
    assert eventually(lambda: noted(site).count(mode)) == 1


def test_the_sdk_subscribes(site):
    kcat(site, ["junk"])
    site.client.run_now("Windows", range="Night", length="1s")
    command = [sys.executable, ROOT / "examples/clients/subscribe.py"]
    with subprocess.Popen(command, env=site.outside, stdout=subprocess.PIPE, text=True) as subscriber:
        try:
            lines = [subscriber.stdout.readline().partition(" ")[2] for _ in range(2)]
        finally:
            subscriber.kill()
    assert lines == ["Start of Time Range Night\n", "End of Time Range Night\n"]


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_compressed_batches(site, codec):
    kcat(
        site, [ticket(codec, n) for n in range(5)], "-X", f"compression.codec={codec}", "-X", "linger.ms=50", "-p", "1"
    )
    assert eventually(lambda: noted(site).count(codec) == 5)


def test_only_committed_transactions_count(site):
    producer = KafkaProducer(bootstrap_servers=site.outside["TIDEBELL_KAFKA"].split(","), transactional_id=site.topic)
    producer.init_transactions()
    producer.begin_transaction()
    producer.send(site.topic, ticket("aborted").encode(), partition=2).get(30)
    producer.abort_transaction()
    producer.close()
    kcat(site, [ticket("committed", n) for n in range(3)], "-X", f"transactional.id={site.topic}-kcat", "-p", "2")
    assert eventually(lambda: noted(site).count("committed") == 3)
    assert "aborted" not in noted(site)
    assert eventually(lambda: not any(service["lag"] for service in site.client.get("status")["services"]))
