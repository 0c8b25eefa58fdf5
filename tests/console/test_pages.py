"""Every page that a link leads to, and the calls that stand behind them."""

import html
import re

import pytest

from tests.console.support import ESTATE, fill, web
from tests.support.system import TOKEN
from tidebell.errors import BadInput, TidebellError
from tidebell_console.reading import paging

NAMES = ("Web Farm", "Maintenance Periods", "Server Maintenance", "Maintain Servers", "Scheduled Maintenance", "web-01")


def crawl(system):
    """Follows each shape of address a few times."""
    client, pages, frontier, shapes = web(system.url, TOKEN), {}, ["/", "/windows", "/holds"], []
    while frontier:
        address = frontier.pop()
        shape = re.sub(r"=[^&]*|[0-9a-f]{24}", "", address)
        if address in pages or shapes.count(shape) >= (5 if shape.count("&") < 2 else 1):
            continue
        answer = client.get(address)
        assert answer.status_code == 200, (address, answer.text[-600:])
        pages[address] = answer.text
        shapes.append(shape)
        frontier += [html.unescape(it) for it in re.findall(r'<a [^>]*href="(/[^"]*)"', answer.text)]
    return pages


def test_every_page_shows_when_nothing_is_defined(embedded):
    assert "No schedules yet" in crawl(embedded)["/schedules"]


def test_every_link_leads_to_a_page_on_which_markup_stays_text(system):
    text = ESTATE
    for name in NAMES:
        text = text.replace(name, f"{name}<x-markup a='b'>/..%00&")
    system.apply(text, reason="<x-markup>")
    system.jump("2027-01-07T10:00:30Z")
    system.emit("Deploy.Requested", {"group": "<x-markup>", "version": "</pre><x-markup>"})
    edge = {
        "specversion": "1.0",
        "id": "1",
        "source": "<x-markup>",
        "type": "<x-markup>",
        "time": "9999-12-31T23:59:59Z",
    }
    system.call(system.client.emit, [edge])
    pages = crawl(system)
    assert sum("&lt;x-markup" in page for page in pages.values()) > 25
    assert [address for address, page in pages.items() if "<x-markup" in page] == []
    assert [address for address, page in pages.items() if re.search(r" style=|<style|<script>| on\w+=", page)] == []


def test_bad_addresses_get_a_page_that_says_so(embedded):
    client = web(embedded.url, TOKEN)
    wanted = {
        "/schedules/show?name=None": 404,
        "/work-items/zz": 404,
        "/work-items?state=odd": 422,
        "/work-items?since=0001-01-01": 422,
        "/events?cursor=x": 422,
        "/calendar?day=9999-12-31": 200,
        "/calendar?schedule=None": 404,
        "/timetables/show?name=None": 404,
    }
    assert {address: client.get(address).status_code for address in wanted} == wanted
    assert client.get("/calendar", headers={"Cookie": "tidebell_zone=../nowhere"}).status_code == 200


def test_the_calendar_says_what_became_of_each_occurrence(system):
    fill(system)
    found = system.client.get("calendar", start="2027-01-04", time_zone="Europe/Berlin")
    rows = {row["range"] or row["schedule"]: row["entries"] for row in found["items"]}
    assert [it["state"] for it in rows["Morning Report"]] == ["raised", "missed", "blocked", "raised", "planned"]
    assert [(it["start"][8:16], it["state"], it["reason"]) for it in rows["Web Farm"]] == [
        ("04T10:00", "raised", None),
        ("07T10:00", "open", None),
        ("09T10:00", "blocked", "blocked by Freezes: Release Freeze"),
    ]
    assert [(it["count"], it["state"]) for it in rows["Disk Check"]][2:4] == [(8, "raised"), (8, "planned")]
    assert {it["range"] for it in found["shades"]} == {"Epiphany", "Release Freeze"}
    assert [
        row["range"] or row["schedule"] for row in system.client.pages("calendar", start="2027-01-04", limit=2)
    ] == list(rows)


def test_an_occurrence_is_explained_apart_from_the_other_ranges_at_its_time(embedded):
    embedded.apply("""
    timetables:
      Freeze: {ranges: {Tuesday: {once: 2027-01-05, duration: 1d}}}
      T: {ranges: {A: {daily: {}, duration: 1h}, B: {daily: {}, duration: 1h, not_during: [Freeze]}}}
    schedules:
      Both: {time_ranges: {of: [T]}, always_active: true}
      Ends: {time_ranges: {of: [T], events: [end]}, always_active: true}
    """)

    def shown(schedule, range_name, time):
        asked = {"schedule": schedule, "range": range_name, "time": f"2027-01-05T{time}:00Z"}
        return web(embedded.url, TOKEN).get("/calendar/occurrence", params=asked).text

    assert "Blocked by Freeze: Tuesday" in shown("Both", "B", "00:00")
    assert "Skip A?" in shown("Both", "A", "00:00")
    assert "Skip A?" in shown("Ends", "A", "01:00")


ODD = ['"\\ud800"', '"\\u0000"', "1e999", "9" * 30, "[" * 70 + "]" * 70]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("applies", '{"definitions": {"named_events": {"E": {"type": "T", "all": {"a": ODD}}}}, "reason": "x"}'),
        ("applies", '{"definitions": {"schedules": {ODD: {"every": "1h"}}}}'),
        ("applies", '{"yaml": ODD}'),
        ("previews", '{"rule": {"every": ODD, "description": ODD}}'),
        ("previews", '{"rule": {ODD: 1}, "timetable": "T"}'),
        ("timetables/edit", '{"timetable": "T", "settings": {"description": ODD}}'),
        ("tokens", '{"name": "a", "roles": ["read"], "reason": ODD}'),
    ],
)
def test_odd_json_gets_no_server_error(embedded, path, body):
    client, headers = web(embedded.url, TOKEN), {"Content-Type": "application/json"}
    answers = [
        embedded.call(client.post, f"/api/{path}", content=body.replace("ODD", it), headers=headers) for it in ODD
    ]
    assert {answer.status_code for answer in answers} <= {200, 409, 422}


def test_lists_of_definitions_are_searched_and_paged(embedded):
    embedded.call(embedded.client.apply, {"schedules": {f"Job {n:02}": {"every": "1h"} for n in range(30)}})
    found = embedded.client.pages("schedules", search="job 1", limit=3)
    assert [it["name"] for it in found] == [f"Job {n}" for n in range(10, 20)]


def test_a_filtered_list_is_whole_even_if_times_are_out_of_order(system, monkeypatch):
    monkeypatch.setattr(paging, "NEAR", 4)
    times = [f"2027-01-01T00:{n * 7 % 40:02}:00Z" for n in range(40)]
    sent = [
        {"specversion": "1.0", "id": at, "source": "/t", "type": "AB"[n % 2], "time": at} for n, at in enumerate(times)
    ]
    system.call(system.client.emit, sent)
    wanted = [it["id"] for it in sent if it["type"] == "A" and times[1] <= it["time"] <= times[4]]
    asked = {"type": "A", "since": times[1], "until": times[4], "limit": 2}
    assert [it["event"]["id"] for it in system.client.pages("events", order="oldest", **asked)] == wanted
    assert [it["event"]["id"] for it in system.client.pages("events", **asked)] == wanted[::-1]
    assert system.client.get("events", type="A", range="None")["items"] == []


def test_an_edit_is_refused_only_if_what_it_touches_has_changed(embedded):
    base = embedded.apply("schedules: {A: {every: 1h}, B: {every: 1h}}")["version"]
    embedded.apply("schedules: {A: {every: 2h}}")
    assert embedded.post("applies", yaml="schedules: {B: {every: 3h}}", base=base, origin="console")["changes"]
    for stale in ({"yaml": "schedules: {A: {every: 3h}}"}, {"delete": [["schedules", "A"]]}):
        with pytest.raises(TidebellError, match="'A' was changed after you opened it"):
            embedded.post("applies", base=base, **stale)
    with pytest.raises(TidebellError, match="exists already"):
        embedded.post("applies", yaml="schedules: {A: {every: 3h}}", base=0)
    with pytest.raises(BadInput) as refusal:
        embedded.post("applies", yaml="schedules:\n  C:\n    every: 1h\n    not_during: [Nothing]")
    assert [problem["line"] for problem in refusal.value.problems] == [4]


def test_an_outside_event_can_not_take_a_source_of_tidebells(embedded):
    with pytest.raises(BadInput, match="Tidebell's own"):
        embedded.client.publish("Other", source="/tidebell/schedules")
