"""`/metrics`, and the example alert rules as Prometheus evaluates them."""

import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.console.support import new_token, web
from tidebell_console.reading import system as reading
from tidebell_contracts import topics
from tidebell_runtime.log import Message

EXAMPLES = Path(__file__).parents[2] / "infra/prometheus"
TROUBLED = """
schedules:
  Late: {every: 1h, grace: 10m}
  Missed: {every: 20m, always_active: true, on_missed: skip}
workflows:
  Fails: {triggers: [{schedule: Late}], steps: [{do: find_computers, with: {resource: "${{ event.id }}"}}]}
"""


def scrape(system, token):
    families = text_string_to_metric_families(web(system.url, token).get("/metrics").text)
    return {
        sample.name + "".join(f'{{{key}="{value}"}}' for key, value in sample.labels.items()): sample.value
        for family in families
        for sample in family.samples
    }


def get_into_trouble(system):
    system.apply(TROUBLED)
    system.jump("01:02")
    system.runtime.log.publish([Message(topics.EVENTS, "key", b"not an event")])
    system.settle()
    system.stop("schedules")
    system.stop("matcher")
    system.client.emit([{"specversion": "1.0", "id": str(n), "source": "/t", "type": "T"} for n in range(1001)])
    system.jump("01:10")


def test_the_figures_are_those_of_the_system(system):
    token = new_token(system, "prometheus", "read")
    get_into_trouble(system)
    wanted = {
        'tidebell_lateness_seconds{quantile="1"}': 120,
        "tidebell_recently_missed_occurrences": 3,
        "tidebell_recently_failed_work_items": 1,
        'tidebell_work_items{state="failed"}': 1,
        'tidebell_service_lag_messages{service="matcher"}': 1001,
        'tidebell_service_up{service="schedules"}': 0,
        'tidebell_service_up{service="work-items"}': 1,
        "tidebell_dead_letters": 1,
        "tidebell_outbox_messages": 0,
        "tidebell_overdue_seconds": 0,
    }
    assert scrape(system, token).items() >= wanted.items()
    system.jump("01:25")
    assert (
        scrape(system, token).items()
        >= {"tidebell_overdue_seconds": 300, "tidebell_recently_failed_work_items": 0}.items()
    )


def test_a_large_count_is_still_whole(embedded, monkeypatch):
    monkeypatch.setattr(reading, "COUNTED_AFRESH", 2)
    embedded.apply("workflows: {W: {triggers: [{event: {type: T}}], steps: [{do: pause, with: {for: 1h}}]}}")
    embedded.call(embedded.client.emit, [{"specversion": "1.0", "id": n, "source": "/t", "type": "T"} for n in "abcde"])
    assert embedded.client.get("status")["work_items"]["waiting"] == 5


@pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool")
def test_the_alerts_are_quiet_on_a_sound_system_and_fire_on_a_troubled_one(embedded, tmp_path):
    token = new_token(embedded, "prometheus", "read")
    embedded.settle()
    sound = scrape(embedded, token) | {"up": 1}
    get_into_trouble(embedded)
    troubled = scrape(embedded, token)
    # These can't be had together with the rest, or not in the embedded mode.
    assert troubled.keys() > {"tidebell_overdue_seconds", "tidebell_outbox_messages"}
    troubled |= {"up": 0, "tidebell_overdue_seconds": 300, "tidebell_outbox_messages": 500}
    troubled["tidebell_schedules_raised_ahead"] = 1

    folder = shutil.copytree(EXAMPLES, tmp_path / "prometheus")
    alerts = [rule["alert"] for rule in yaml.safe_load((folder / "alerts.yml").read_text())["groups"][0]["rules"]]
    series = [
        {"series": 'up{job="tidebell"}' if name == "up" else name, "values": f"{value}+0x10 {troubled[name]}+0x10"}
        for name, value in sound.items()
    ]
    firing = 'count(count by (alertname) (ALERTS{alertstate="firing"})) or vector(0)'
    checks = [
        {"expr": firing, "eval_time": at, "exp_samples": [{"labels": "{}", "value": count}]}
        for at, count in (("10m", 0), ("20m", len(alerts)))
    ]
    test = {
        "rule_files": ["alerts.yml"],
        "tests": [{"interval": "1m", "input_series": series, "promql_expr_test": checks}],
    }
    (folder / "test.yml").write_text(yaml.safe_dump(test))
    (folder / "tidebell.token").write_text(token)
    for words in (["check", "config", "prometheus.yml"], ["test", "rules", "test.yml"]):
        done = subprocess.run(["promtool", *words], cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("afresh", [1000, 1])
def test_schedules_that_a_wrong_clock_raised_past_now_are_named_until_they_recover(system, monkeypatch, afresh):
    monkeypatch.setattr(reading, "CURSORS_READ_AFRESH", afresh)
    token = new_token(system, "prometheus", "read")
    system.apply("schedules: {Early: {every: 1h, always_active: true}, Far: {once: 2030-01-01, always_active: true}}")
    system.jump("2027-01-05T00:00:00Z")
    assert system.client.get("status")["raised_ahead"] == {}
    system.jump("2027-01-04T01:00:00Z")

    assert system.client.get("status")["raised_ahead"] == {"Early": "2027-01-05T00:00:00Z"}
    said = system.cli("status").stdout
    assert "`tidebell disable` and then `tidebell enable`" in said
    assert said.partition("QUIET UNTIL\n")[2].startswith("Early ")
    notice = web(system.url, token).get("/").text.partition("raised past now")[2].partition("</p>")[0]
    assert ">Early<" in notice and "disable and then enable" in notice
    wanted = {"tidebell_schedules_raised_ahead": 1, 'tidebell_raised_ahead_seconds{schedule="Early"}': 23 * 3600}
    assert scrape(system, token).items() >= wanted.items()

    assert [system.cli(word, "Early").exit_code for word in ("disable", "enable")] == [0, 0]
    system.jump("30s")
    assert scrape(system, token)["tidebell_schedules_raised_ahead"] == 0
    assert "raised past now" not in (system.cli("status").stdout + web(system.url, token).get("/").text)
