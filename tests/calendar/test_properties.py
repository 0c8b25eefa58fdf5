"""What holds for every definition, tried on random ones around clock changes."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile

import pytest
from cronsim import CronSim
from dateutil.rrule import rrulestr

from schedule_core import END, START, Event, Schedule, Timetables, normalize_schedule, normalize_timetable, time_zone
from tests.calendar.reference import Reference, Trial, random_trial


def build(trial: Trial) -> Schedule:
    zone = trial.file["time_zone"]
    timetables = {name: normalize_timetable(each, zone, None) for name, each in trial.file["timetables"].items()}
    return Schedule(normalize_schedule(trial.file["schedules"]["S"], zone), Timetables(timetables))


def alone(definition: dict[str, object], zone: str = "UTC") -> Schedule:
    return Schedule(normalize_schedule(definition, zone), Timetables({}))


def events_between(schedule: Schedule, after: float, until: float) -> list[Event]:
    if not any(schedule.count(lane, after - 3 * 86400, until + 30 * 86400) for lane in schedule.lanes()):
        return []
    return list(takewhile(lambda event: event.time.timestamp() <= until, schedule.events(after)))


@pytest.mark.parametrize("seed", range(80))
def test_events_are_those_of_the_plain_reference(seed: int) -> None:
    trial = random_trial(seed)
    found = events_between(build(trial), trial.after, trial.until)
    assert [(event.time, event.event_type) for event in found] == Reference(trial).events(), trial.file


@pytest.mark.parametrize("seed", range(100, 160))
def test_every_way_of_asking_agrees(seed: int) -> None:
    trial, rng = random_trial(seed), random.Random(seed)
    schedule = build(trial)
    (lane,) = schedule.lanes()
    events = events_between(schedule, trial.after, trial.until)
    instants = [event.time.timestamp() for event in events]
    assert instants == sorted(instants)

    for middle in (rng.uniform(trial.after, trial.until), *rng.sample(instants, min(2, len(instants)))):
        assert events_between(schedule, middle, trial.until) == [e for e in events if e.time.timestamp() > middle]

    judged = [event.time.timestamp() for event in events if event.event_type == schedule.event_types[0]]
    assert schedule.count(lane, trial.after, trial.until) == len(judged)
    assert [each.time for each in schedule.last(lane, trial.after, trial.until, 7)] == judged[-7:]

    for instant in rng.sample(instants, min(4, len(instants))):
        assert schedule.why(instant).fires
        assert schedule.why(instant - 900).fires == (instant - 900 in instants) or instant - 900 <= trial.after


@pytest.mark.parametrize("seed", range(200, 230))
def test_every_start_has_its_end(seed: int) -> None:
    trial = random_trial(seed)
    trial.file["schedules"]["S"] = {"time_ranges": {"of": ["W"]}, "not_during": ["F"]}
    schedule = build(trial)
    (lane,) = schedule.lanes()
    raised = Counter(event.event_type for event in events_between(schedule, trial.after, trial.until))
    open_before, open_after = (len(schedule.open_windows(lane, at)) for at in (trial.after, trial.until))
    assert open_before + raised[START] == raised[END] + open_after


@pytest.mark.parametrize("seed", range(300, 340))
def test_the_ranges_at_an_instant_are_those_with_a_window_that_holds_it(seed: int) -> None:
    rng, trial = random.Random(seed), random_trial(seed)
    ranges = {f"R{n}": random_trial(seed + 100 * n).file["timetables"]["W"]["ranges"] for n in range(4)}
    ranges = {name: next(iter(its.values())) for name, its in ranges.items()}
    ranges["Long"] = {"yearly": {"month": rng.choice(("mar", "oct")), "day": 1}, "duration": f"{rng.randint(90, 500)}d"}
    ranges["Twice"] = [{"cron": "0 */2 * * *", "duration": "3h"}, {"cron": "30 1 * * *", "duration": "1s"}]
    ranges["Dense"] = {"cron": f"*/{rng.choice((2, 30))} * * * *", "duration": "1m"}
    bodies = trial.file["timetables"] | {"All": {"ranges": ranges}}
    timetables = Timetables({name: normalize_timetable(it, trial.zone.key, None) for name, it in bodies.items()})
    windows = list(timetables.windows("All", trial.after, trial.until))
    edges = {edge + nudge for name, *both in windows if name != "Dense" for edge in both for nudge in (-1, 0)}
    # Where the pages that coverage is read in meet.
    edges |= {(int(trial.until) >> bits << bits) + nudge for bits in (13, 17) for nudge in (-1, 0)}
    within = sorted(edge for edge in edges if trial.after <= edge < trial.until)
    for instant in rng.sample(within, 60):
        holding = sorted({name for name, start, end in windows if start <= instant < end})
        assert timetables.ranges_at(["All"], instant) == holding, (instant, ranges)


@pytest.mark.parametrize("seed", range(30))
def test_a_body_is_its_own_normal_form(seed: int) -> None:
    trial = random_trial(seed)
    body = normalize_schedule(trial.file["schedules"]["S"], trial.zone.key)
    assert normalize_schedule(body, "Asia/Tokyo") == body
    body = normalize_timetable(trial.file["timetables"]["W"], trial.zone.key, None)
    assert normalize_timetable(body, "Asia/Tokyo", None) == body


def random_cron(rng: random.Random) -> str:
    def field(low: int, high: int, *extras: str) -> str:
        a, b = sorted(rng.sample(range(low, high + 1), 2))
        return rng.choice(["*", "*", f"*/{b}", f"{a}", f"{a},{b}", f"{a}-{b}", f"{a}-{b}/2", *extras])

    return " ".join([field(0, 59), field(0, 23), field(1, 28, "L", "31,L"), field(1, 12), field(0, 7, "5L", "1#3")])


@pytest.mark.parametrize("seed", range(150))
def test_cron_agrees_with_cronsim_and_with_its_quartz_form(seed: int) -> None:
    rng = random.Random(seed)
    # cronsim has its own rule for clock changes, so the zone has none.
    text, zone = random_cron(rng), time_zone("Asia/Kolkata")
    after = datetime.fromtimestamp(rng.randrange(1_600_000_000, 2_000_000_000), zone)
    schedule = alone({"cron": text}, zone.key)
    found = [event.time for event in islice(schedule.events(after.timestamp()), 8)]
    assert found == list(islice(CronSim(text, after), 8)), text
    if quartz := schedule.quartz():
        assert [e.time for e in islice(alone({"quartz": quartz}, zone.key).events(after.timestamp()), 8)] == found


def random_rrule(rng: random.Random) -> str:
    def some(*values: object) -> str:
        return ",".join(map(str, rng.sample(values, rng.randint(1, 3))))

    frequency = rng.choice(["YEARLY", "MONTHLY", "WEEKLY", "DAILY", "HOURLY", "MINUTELY", "SECONDLY"])
    # At most one part chooses days, and 11 divides no field: dateutil takes minutes over a rule that never fires.
    days = [f"BYDAY={some('MO', 'TU', 'FR', 'SU')}"]
    if frequency in ("YEARLY", "MONTHLY", "DAILY", "HOURLY"):
        days += [f"BYMONTHDAY={some(1, 13, 28, -1, -5)}", f"BYDAY={some('1MO', '-1FR', '3SU')}"]
    if frequency == "YEARLY":
        # Not weeks 52 and 53: dateutil miscounts them where they run into January.
        days += [f"BYYEARDAY={some(1, 60, 366, -1)}", f"BYWEEKNO={some(1, 20, 51, -1)}"]
    parts = [
        rng.choice([*days, f"BYMONTH={some(1, 3, 12)}" if frequency != "SECONDLY" else "WKST=MO"]),
        f"INTERVAL={rng.choice([1, 11])}",
        f"BYHOUR={some(0, 9, 10, 23)}",
        f"BYMINUTE={some(0, 1, 30, 59)}",
        f"BYSECOND={some(0, 7, 59)}",
        f"BYSETPOS={rng.choice([1, -1])},{rng.choice([2, -3])}",
        f"COUNT={rng.randint(1, 40)}",
    ]
    chosen = [part for part in parts if rng.random() < 0.4]
    week = [] if "WKST=MO" in chosen else [f"WKST={rng.choice(['MO', 'SU', 'TH'])}"]
    return ";".join([f"FREQ={frequency}", *chosen, *week])


@pytest.mark.parametrize("seed", range(200))
def test_rrule_agrees_with_dateutil(seed: int) -> None:
    rng = random.Random(seed)
    text, starts = random_rrule(rng), datetime(2024, 1, 1, tzinfo=UTC) + timedelta(seconds=rng.randrange(10**8))
    expected = list(islice(rrulestr(text, dtstart=starts), 20))
    schedule = alone({"rrule": text, "starts": starts})
    assert [event.time for event in islice(schedule.events(0), 20)] == expected, (text, starts)
    tail = expected[len(expected) // 2 :]
    assert [event.time for event in islice(schedule.events(tail[0].timestamp() - 1), len(tail))] == tail
