"""Each recurrence form and constraint, through the library, `tidebell next` and the API, checked against dateutil."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import holidays
import orjson
from dateutil.rrule import rrulestr

import schedule_core
from benchmarks.harness import Figure, expect, running, until
from benchmarks.trials import Feature, Trial, figures
from tidebell_contracts.times import instant_of, rfc3339

ZONE = schedule_core.time_zone("Europe/Berlin")
# Far enough ahead that nothing falls due while it is timed.
STARTS = datetime(2060, 1, 1, tzinfo=ZONE)
CLOSED = holidays.country_holidays("DE")
TIMETABLES = {
    "Holidays": {"holidays": {"country": "DE"}},
    "Office": {"ranges": {"Open": {"weekly": {"days": ["mon-fri"]}, "at": "08:00", "until": "18:00"}}},
}


class Form(NamedTuple):
    rule: dict[str, Any]
    rrule: str
    """With `then`, the same in dateutil's terms."""
    then: Callable[[datetime], datetime | None] = lambda time: time


def _next_open_day(time: datetime) -> datetime:
    return _next_open_day(time + timedelta(1)) if time in CLOSED else time


FORMS = {
    "every": Form({"every": "100m", "time_zone": "UTC"}, "MINUTELY;INTERVAL=100"),
    "daily": Form({"daily": {"every": 3}, "at": ["06:00", "18:00"]}, "DAILY;INTERVAL=3;BYHOUR=6,18"),
    "steps of at": Form(
        {"daily": {}, "at": {"from": "09:00", "to": "11:40", "every": "20m"}}, "DAILY;BYHOUR=9,10,11;BYMINUTE=0,20,40"
    ),
    "weekly": Form({"weekly": {"every": 2, "days": ["mon", "thu"]}}, "WEEKLY;INTERVAL=2;BYDAY=MO,TH"),
    "monthly by day": Form({"monthly": {"day": 31}}, "MONTHLY;BYMONTHDAY=-1"),
    "monthly by weekday": Form({"monthly": {"the": "second", "day": "tuesday"}}, "MONTHLY;BYDAY=2TU"),
    "business day": Form({"monthly": {"business_day": 3}}, "MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=3"),
    "yearly": Form({"yearly": {"month": "sep", "day": 30}}, "YEARLY;BYMONTH=9;BYMONTHDAY=30"),
    "cron": Form({"cron": "15 7 * 3-10 1,3"}, "DAILY;BYMONTH=3,4,5,6,7,8,9,10;BYDAY=MO,WE;BYHOUR=7;BYMINUTE=15"),
    "quartz": Form({"quartz": "30 0 4 ? * 6L"}, "MONTHLY;BYDAY=-1FR;BYHOUR=4;BYSECOND=30"),
    "rrule": Form({"rrule": "FREQ=YEARLY;BYWEEKNO=10,30;BYDAY=TU,SA"}, "YEARLY;BYWEEKNO=10,30;BYDAY=TU,SA"),
    "offset": Form({"monthly": {"day": 10}, "offset": "-2d"}, "MONTHLY;BYMONTHDAY=8"),
    "time_ranges": Form(
        {"time_ranges": {"of": ["Office"], "events": ["start", "end"]}}, "DAILY;BYDAY=MO,TU,WE,TH,FR;BYHOUR=8,18"
    ),
    "only_during": Form(
        {"cron": "0 * * * *", "only_during": ["Office"]},
        "HOURLY;BYDAY=MO,TU,WE,TH,FR",
        lambda time: time if 8 <= time.hour < 18 else None,
    ),
    "not_during": Form(
        {"daily": {}, "not_during": ["Holidays"]}, "DAILY", lambda time: None if time in CLOSED else time
    ),
    "if_blocked": Form(
        {"weekly": {"days": ["mon", "fri"]}, "not_during": ["Holidays"], "if_blocked": "next_day"},
        "WEEKLY;BYDAY=MO,FR",
        _next_open_day,
    ),
}


def _definitions(schedules: dict[str, Any]) -> dict[str, Any]:
    bounded = {name: rule | {"starts": f"{STARTS:%Y-%m-%d}"} for name, rule in schedules.items()}
    return {"time_zone": ZONE.key, "timetables": TIMETABLES, "schedules": bounded}


def _expected(form: Form, count: int) -> list[float]:
    times = rrulestr(f"FREQ={form.rrule}", dtstart=STARTS.replace(tzinfo=UTC) if "time_zone" in form.rule else STARTS)
    return [time.timestamp() for time in islice(filter(None, map(form.then, times)), count)]


def _in_the_library(form: Form, trial: Trial) -> None:
    with trial.timing():
        schedule = schedule_core.load(_definitions({"S": form.rule})).schedule("S")
        events = list(islice(schedule.events(0), trial.size))
    expect([event.time.timestamp() for event in events] == _expected(form, trial.size), "the occurrences")


def _by_next(form: Form, trial: Trial) -> None:
    (path := trial.folder / "calendar.json").write_bytes(orjson.dumps(_definitions({"S": form.rule})))
    with trial.timing():
        lines = trial.deployment.cli("next", path, "S", "--count", trial.size, "--json").stdout.splitlines()
    expect([instant_of(orjson.loads(it)["time"]) for it in lines] == _expected(form, trial.size), "the occurrences")


def _over_http(form: Form, trial: Trial) -> None:
    """So many schedules are applied and listed. Each ends at its own time, so that none can share another's work."""
    ends = (rfc3339(STARTS.timestamp() + 1e8 + n) for n in range(trial.size))
    schedules = {f"{trial.name}-{at}": form.rule | {"ends": at, "always_active": True} for at in ends}
    with trial.timing():
        trial.client.apply(_definitions(schedules), prune=True)
        until(lambda: trial.client.get("schedules", name=max(schedules))["items"][0]["next"])
        coming = [it["next"] for it in trial.client.pages("schedules")]
    expect(coming == [rfc3339(_expected(form, 1)[0])] * trial.size, "each schedule's next time")
    trial.client.apply(_definitions({}), prune=True)


def recurrences(scale: float) -> Iterator[Figure]:
    ways = {
        "library": (_in_the_library, 4000),
        "tidebell next": (_by_next, 4000),
        "schedules by HTTP": (_over_http, 1000),
    }
    # A process reads each year of a zone once, and whichever form came first would pay for all.
    list(islice(schedule_core.load(_definitions({"S": FORMS["yearly"].rule})).schedule("S").events(0), 4000))
    with running() as deployment:
        for way, (work, large) in ways.items():
            features = [Feature(name, partial(work, form), large) for name, form in FORMS.items()]
            yield from figures(deployment, features, scale, f", {way}")
