"""iCalendar files, in the shapes that calendar programs export. The timetable's zone is New York."""

from pathlib import Path

import pytest

from schedule_core import Body, DefinitionError, Timetables, normalize_timetable
from tests.calendar.support import NEW_YORK, at, schedule, shown

CUSTOM_ZONE = """BEGIN:VTIMEZONE|TZID:Customized Time Zone
BEGIN:STANDARD|DTSTART:16010101T030000|TZOFFSETFROM:+0200|TZOFFSETTO:+0100|RRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH=10
END:STANDARD
BEGIN:DAYLIGHT|DTSTART:16010101T020000|TZOFFSETFROM:+0100|TZOFFSETTO:+0200|RRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH=3
END:DAYLIGHT|END:VTIMEZONE|"""
WEEKLY = "UID:1|DTSTART:20270104T100000|DTEND:20270104T110000|RRULE:FREQ=WEEKLY;COUNT=3"


def export(*events: str, head: str = "") -> bytes:
    """`|` stands for a line break."""
    body = "".join(f"BEGIN:VEVENT|{event}{'|SUMMARY:A' * ('SUMMARY' not in event)}|END:VEVENT|" for event in events)
    return f"BEGIN:VCALENDAR|{head}{body}END:VCALENDAR|".replace("\n", "|").replace("|", "\r\n").encode()


def imported(folder: Path, content: bytes) -> Body:
    (folder / "export.ics").write_bytes(content)
    return normalize_timetable({"ical": "export.ics"}, NEW_YORK, folder)


def windows(folder: Path, content: bytes) -> list[str]:
    body = imported(folder, content)
    assert normalize_timetable(body, "Asia/Tokyo", None) == body
    timetables, local = Timetables({"T": body}), schedule("daily: {}")
    timetables.check("T")
    found = timetables.windows("T", at("2027-01-01"), at("2028-01-01"))
    return [f"{name} {shown(local, a, '%m-%d %H:%M')} {(b - a) / 3600:g}h" for name, a, b in found]


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        (["DTSTART;VALUE=DATE:20270313|DTEND;VALUE=DATE:20270315"], ["A 03-13 00:00 47h"]),
        (["DTSTART;VALUE=DATE:20270313"], ["A 03-13 00:00 24h"]),
        (["DTSTART;VALUE=DATE:16040601|RRULE:FREQ=YEARLY"], ["A 06-01 00:00 24h"]),
        (["DTSTART:20270104T150000Z|DURATION:PT90M"], ["A 01-04 10:00 1.5h"]),
        (["DTSTART:20270104T150000Z", f"{WEEKLY}|STATUS:CANCELLED"], []),
        (["DTSTART;TZID=Tokyo Standard Time:20270105T000000|DTEND:20270104T160000Z"], ["A 01-04 10:00 1h"]),
        (["DTSTART;TZID=/example.org/2005_1/Asia/Tokyo:20270105T000000|DURATION:P1D"], ["A 01-04 10:00 24h"]),
        ([f"{WEEKLY}|EXDATE:20270104T150000Z,20270118T150000Z"], ["A 01-11 10:00 1h"]),
        ([f"{WEEKLY}|EXDATE;VALUE=DATE:20270111|EXDATE;VALUE=DATE:20270104"], ["A 01-18 10:00 1h"]),
        ([f"{WEEKLY}|EXDATE:20270104T100000,20270111T100000,20270118T100000"], []),
        ([WEEKLY.replace("COUNT=3", "UNTIL=20270111")], ["A 01-04 10:00 1h", "A 01-11 10:00 1h"]),
        ([WEEKLY.replace("COUNT=3", "COUNT=1;BYDAY=TU")], ["A 01-04 10:00 1h", "A 01-05 10:00 1h"]),
        (
            ["DTSTART:20270104T100000|DURATION:PT1H|RDATE:20270201T090000|RDATE;VALUE=PERIOD:20270301T140000Z/PT2H"],
            ["A 01-04 10:00 1h", "A 02-01 09:00 1h", "A 03-01 09:00 2h"],
        ),
        (
            [
                "UID:1|RECURRENCE-ID:20270111T100000|DTSTART:20270112T080000|DURATION:PT2H|SUMMARY:Moved",
                WEEKLY,
                "UID:1|RECURRENCE-ID:20270118T100000|DTSTART:20270118T100000|DURATION:PT1H|STATUS:CANCELLED",
            ],
            ["A 01-04 10:00 1h", "Moved 01-12 08:00 2h"],
        ),
        (
            [
                "UID:1|DTSTART;VALUE=DATE:20270104|RRULE:FREQ=DAILY;COUNT=2",
                "UID:1|RECURRENCE-ID;TZID=Asia/Tokyo:20270105T000000|DTSTART;VALUE=DATE:20270108",
            ],
            ["A 01-04 00:00 24h", "A 01-08 00:00 24h"],
        ),
        (["UID:1|SEQUENCE:10|DTSTART;VALUE=DATE:20270105", f"{WEEKLY}|SEQUENCE:9"], ["A 01-05 00:00 24h"]),
        (
            ["DTSTART;VALUE=DATE:20270105|SUMMARY:Freeze\\, phase\\n1|BEGIN:VALARM|DURATION:PT5M|END:VALARM"],
            ["Freeze, phase 1 01-05 00:00 24h"],
        ),
    ],
)
def test_events(tmp_path: Path, events: list[str], expected: list[str]) -> None:
    assert windows(tmp_path, export(*events)) == expected


def test_a_series_keeps_the_wall_time_of_its_zone(tmp_path: Path) -> None:
    rule = "DURATION:PT1H|RRULE:FREQ=MONTHLY;INTERVAL=6;COUNT=2"
    custom = export(f"DTSTART;TZID=Customized Time Zone:20270104T160000|{rule}", head=CUSTOM_ZONE)
    google = export(f"DTSTART:20270104T150000Z|{rule}", head="X-WR-TIMEZONE:Europe/Berlin|")
    assert windows(tmp_path, custom) == windows(tmp_path, google) == ["A 01-04 10:00 1h", "A 07-04 10:00 1h"]


def test_the_body_keeps_only_names_and_times(tmp_path: Path) -> None:
    other = "DTSTART;VALUE=DATE:20270105|SUMMARY:Café"
    plain = imported(tmp_path, export(WEEKLY, other))
    noisy = export(other, f"{WEEKLY}|DTSTAMP:20270101T000000Z|DESCRIPTION:Private")
    folded = b"\xef\xbb\xbf" + noisy.replace(b"\xc3\xa9", b"\xc3\r\n \xa9").replace(b"\r\n", b"\n")
    assert imported(tmp_path, folded) == plain
    assert plain["ranges"] == {
        "A": {"rrule": "FREQ=WEEKLY;COUNT=3", "until": "11:00", "starts": "2027-01-04 10:00"},
        "Café": {"once": "2027-01-05 00:00", "duration": "1d"},
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"<html>", "not an iCalendar file"),
        (b"\xff\xfeB\x00", "as UTF-8"),
        (export(WEEKLY)[:-20], "cut short|could not be parsed"),
        (export("UID:1"), "the event 'A': It has no DTSTART"),
        (export("DTSTART;TZID=Mars:20270104T100000"), "'Mars' matches no known zone"),
        (export("DTSTART:20270104T100000|DTEND:20270103T100000"), "ends before it starts"),
        (export(WEEKLY, "UID:1|RECURRENCE-ID;RANGE=THISANDFUTURE:20270111T100000"), "not supported"),
    ],
)
def test_refusals(tmp_path: Path, content: bytes, message: str) -> None:
    with pytest.raises(DefinitionError, match=f"^ical: .*({message})"):
        imported(tmp_path, content)


def test_a_missing_file_is_named(tmp_path: Path) -> None:
    with pytest.raises(DefinitionError, match=r"absent\.ics"):
        normalize_timetable({"ical": "absent.ics"}, None, tmp_path)
