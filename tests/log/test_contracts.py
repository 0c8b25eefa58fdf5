"""The files under contracts/, against the models and against what the services really publish."""

import json
from pathlib import Path

import jsonschema
import orjson
import pytest
import yaml

from schedule_core import read_yaml
from tests.log.busy import DEFINITIONS, assert_it_goes_on, make_busy
from tests.log.tables import contents
from tidebell.migrations import metadata
from tidebell.rebuilding.tables import rebuild_tables
from tidebell.schemas.documents import documents
from tidebell_contracts import topics
from tidebell_contracts.access import TicketSpent
from tidebell_runtime.clock import ManualClock
from tidebell_runtime.definitions import Definitions
from tidebell_runtime.log import Message
from tidebell_runtime.service import Runtime
from tidebell_runtime.sqlite_log import SqliteLog
from tidebell_runtime.store import Store

ROOT = Path(__file__).parents[2]
CONTRACTS = ROOT / "contracts"


def validator(path):
    schema = json.loads((CONTRACTS / path).read_text())
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


def test_the_files_are_what_the_models_give():
    written = {
        path.relative_to(CONTRACTS): path.read_text()
        for path in [CONTRACTS / "asyncapi.yaml", *CONTRACTS.glob("schemas/*")]
    }
    made = documents()
    stale = [str(path) for path in written.keys() | made.keys() if written.get(path) != made.get(path)]
    assert stale == [], "run `tidebell schema --write contracts`"


def test_every_message_that_is_published_fits_its_topic_s_contract(system):
    make_busy(system)
    assert_it_goes_on(system)
    system.post("schedules/run-now", schedule="Maintenance", range="A")
    system.post("schedules/run-now", schedule="Maintenance", range="B", **{"for": "1m"})
    system.emit("Asked", {"n": 3})
    system.emit("Approved", {"n": 3})
    for words in (
        ("retry", system.items(workflow="Fail")[0]["id"]),
        ("window", "skip", "Maintenance", "--range", "A"),
        ("backfill", "Hourly", "--from", "2027-01-03T00:00:00Z", "--to", "2027-01-03T01:00:00Z"),
        ("disable", "Hourly"),
        ("enable", "Hourly"),
    ):
        assert system.cli(*words).exit_code == 0
    system.post(f"dead-letters/{system.client.get('dead-letters')['items'][0]['id']}/resend")
    system.post("tokens", name="ci", roles=["read"])
    system.post("tokens/revoke", name="ci")
    spent = TicketSpent(token="ci", actor="tester", ticket="t", purpose="link")
    system.runtime.definitions.change_access(spent, system.clock())
    system.advance("5m")
    system.jump("3d")

    channels = yaml.safe_load((CONTRACTS / "asyncapi.yaml").read_text())["channels"].values()
    assert sorted(channel["address"] for channel in channels) == sorted(topics.ALL)
    for channel in channels:
        kinds = {name: validator(it["payload"]["schema"]["$ref"]) for name, it in channel["messages"].items()}
        seen = set()
        for record in (it for it in system.runtime.log.read(channel["address"], {}) if it.key != "junk"):
            message = json.loads(record.value)
            seen.add(name := message["type"] if message["type"] in kinds else "OtherEvent")
            kinds[name].validate(message)
            if name != "OtherEvent":
                assert not kinds[name].is_valid(message | {"data": {}})
                assert (
                    name == "WorkItem.HandleEvent"
                    or record.key.removeprefix("/tidebell/schedules/") == message["subject"]
                )
        assert seen == kinds.keys()


def with_news(value):
    """The envelope, its data and each fact get a field from a later version."""
    message = orjson.loads(value)
    for part in (message, message["data"], *message["data"].get("facts", ())):
        part["later"] = {"a": 1}
    return orjson.dumps(message)


def test_readers_ignore_fields_that_they_do_not_know(embedded, tmp_path):
    make_busy(embedded)
    store, clock = Store.sqlite(tmp_path / "later.db"), ManualClock(0)
    metadata.create_all(store.engine)
    log = SqliteLog(store, clock)
    for topic in (topics.DEFINITIONS, *topics.HISTORIES, topics.SCHEDULE_COMMANDS, topics.WORK_ITEM_COMMANDS):
        log.publish([Message(topic, it.key, with_news(it.value)) for it in embedded.runtime.log.read(topic, {})])
    rebuild_tables(Runtime(store, log, Definitions(log), clock))
    live, rebuilt = contents(embedded.runtime.store), contents(store)
    for table in ("work_items", "work_item_keys", "holds", "timers", "answers"):
        assert rebuilt[table] == live[table] != []


def test_a_message_of_a_later_version_is_set_aside_and_not_guessed_at(embedded):
    event = {"specversion": "1.0", "id": "1", "source": "/t", "type": "Go", "tidebellversion": 2}
    embedded.runtime.log.publish([Message(topics.EVENTS, "k", json.dumps(event).encode())])
    embedded.settle()
    assert "newer Tidebell" in embedded.client.get("dead-letters")["items"][0]["reason"]


def test_the_definitions_schema_takes_the_examples():
    schema = validator("schemas/definitions.json")
    documents = [read_yaml(path.read_text(), path.name).value for path in (ROOT / "examples").rglob("*.yaml")]
    found = [it for it in documents if isinstance(it, dict) and "workflows" in it]
    assert len(found) >= 3
    for document in [*found, read_yaml(DEFINITIONS, "busy").value]:
        schema.validate(document)


@pytest.mark.parametrize(
    "text",
    [
        "workflow: {}",
        "schedules: {S: {evry: 1h}}",
        "workflows: {W: {steps: [{do: log, whith: {}}]}}",
        "workflows: {W: {steps: [{do: command, with: {run: [a], cdw: /}}]}}",
    ],
)
def test_the_definitions_schema_notices_a_misspelt_key(text):
    assert not validator("schemas/definitions.json").is_valid(read_yaml(text, "test").value)
