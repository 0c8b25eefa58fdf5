"""The calendar beside cronsim, croniter and dateutil, in process CPU time: python benchmarks/calendars.py"""

import argparse
import random
import statistics
import time
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from itertools import cycle, islice
from typing import Any

from croniter import croniter
from cronsim import CronSim
from dateutil.rrule import rrulestr

from schedule_core import NO_RANGE, Schedule, Timetables, normalize_schedule, normalize_timetable, read_yaml, time_zone

ZONE = time_zone("America/New_York")
ORIGIN = datetime(2027, 1, 1, tzinfo=ZONE)
LONG_AGO = ORIGIN.replace(year=2017)
# Each rule as cron and as an RRULE.
RULES = {
    "every 5 minutes": ("*/5 * * * *", "FREQ=MINUTELY;INTERVAL=5"),
    "weekdays 09:00": ("0 9 * * 1-5", "FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR;BYHOUR=9"),
    "last Friday": ("0 9 * * 5L", "FREQ=MONTHLY;BYDAY=-1FR;BYHOUR=9"),
}
TIMETABLES = {
    name: normalize_timetable(timetable, ZONE.key, None)
    for name, timetable in {
        "Freeze": {"ranges": {"January": {"once": "2027-01-01", "until": "2027-02-01"}}},
        "Business Days": {"ranges": {"Weekday": {"weekly": {"days": ["weekday"]}, "duration": "1d"}}},
        "Holidays": {"holidays": {"country": "US"}},
    }.items()
}
ITERATED = 200

# Builds a rule, and gives its occurrences after an instant.
Library = Callable[[datetime], Iterator[Any]]


def ours(**definition: Any) -> Library:
    """Each call builds the schedule and its timetables anew. Parsed rule texts and zone data stay cached."""
    body = normalize_schedule(definition, ZONE.key)
    return lambda after: Schedule(body, Timetables(TIMETABLES)).events(after.timestamp())


def cron_libraries(text: str) -> dict[str, Library]:
    return {
        "tidebell": ours(cron=text),
        "cronsim": lambda after: CronSim(text, after),
        "croniter": lambda after: croniter(text.replace("5L", "L5"), after).all_next(datetime),
    }


def rrule_libraries(text: str, starts: datetime) -> dict[str, Library]:
    return {
        "tidebell": ours(rrule=text, starts=starts),
        "dateutil": lambda after: rrulestr(text, dtstart=starts).xafter(after),
    }


def microseconds(work: Callable[[], object], seconds: float) -> float:
    """The median of three timings, each of `seconds` or of one call."""
    timings = []
    for _ in range(3):
        began, calls = time.process_time(), 0
        while not calls or time.process_time() - began < seconds:
            work()
            calls += 1
        timings.append((time.process_time() - began) * 1e6 / calls)
    return statistics.median(timings)


def compare(label: str, libraries: dict[str, Library], afters: list[datetime], count: int, seconds: float) -> None:
    firsts = {next(libraries["tidebell"](afters[0])).time.timestamp()}
    firsts |= {next(each(afters[0])).timestamp() for each in list(libraries.values())[1:]}
    if len(firsts) != 1:
        raise SystemExit(f"The libraries disagree about {label}.")
    costs = {}
    for name, library in libraries.items():
        after = cycle(afters)
        costs[name] = microseconds(lambda f=library, a=after: list(islice(f(next(a)), count)), seconds) / count
    ratio = min(cost for name, cost in costs.items() if name != "tidebell") / costs["tidebell"]
    print(f"  {label:<17}{''.join(f'{name:>10}{cost:>12,.1f}' for name, cost in costs.items())}{ratio:>11,.1f}x")


def alone(seconds: float) -> None:
    frozen = ours(quartz="* * * * * ?", not_during=["Freeze"])
    each_second = Schedule(normalize_schedule({"quartz": "* * * * * ?"}, ZONE.key), Timetables({}))
    now = ORIGIN.timestamp()
    for label, work in {
        "across a month-long freeze": lambda: next(frozen(ORIGIN)),
        "count a week": lambda: each_second.count(NO_RANGE, now, now + 7 * 86400),
        "newest 1,000 of a week": lambda: each_second.last(NO_RANGE, now, now + 7 * 86400, 1000),
    }.items():
        print(f"  {label:<28}{microseconds(work, seconds):>10,.1f}")


def many(count: int) -> None:
    def stage(label: str, work: Callable[[], Any]) -> Any:
        began = time.process_time()
        result = work()
        print(f"  {label:<28}{(time.process_time() - began) * 1e6 / count:>10,.1f}")
        return result

    shared = "only_during: [Business Days], not_during: [Holidays]"
    text = "".join(f"S{n}: {{daily: {{}}, at: '{n // 60 % 24:02}:{n % 60:02}', {shared}}}\n" for n in range(count))
    timetables, now = Timetables(TIMETABLES), ORIGIN.timestamp()
    written = stage("read the YAML", lambda: read_yaml(text, "many.yaml").value)
    bodies = stage("normalize", lambda: [normalize_schedule(each, ZONE.key) for each in written.values()])
    stage("check", lambda: [Schedule(body, timetables).check() for body in bodies])
    stage("build and find the next", lambda: [next(Schedule(b, timetables).occurrences(NO_RANGE, now)) for b in bodies])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.1, help="the length of each timing")
    parser.add_argument("--schedules", type=int, default=100_000, help="how many share the timetables")
    options = parser.parse_args()
    rng = random.Random(1)
    instants = [ORIGIN + timedelta(seconds=rng.randrange(365 * 86400)) for _ in range(200)]

    print("Microseconds for each occurrence. Ratios are the fastest other library's time over Tidebell's.")
    for title, afters, count, libraries in (
        ("Iterating cron", [ORIGIN], ITERATED, lambda cron, _: cron_libraries(cron)),
        ("Building cron and finding one", instants, 1, lambda cron, _: cron_libraries(cron)),
        ("Iterating an RRULE", [ORIGIN], ITERATED, lambda _, rrule: rrule_libraries(rrule, ORIGIN)),
        ("Seeking in an RRULE begun ten years before", instants, 1, lambda _, rrule: rrule_libraries(rrule, LONG_AGO)),
    ):
        print(title)
        for label, texts in RULES.items():
            compare(label, libraries(*texts), afters, count, options.seconds)
    print("An every-second rule, microseconds for each call")
    alone(options.seconds)
    print(f"{options.schedules:,} schedules that share two timetables, microseconds for each")
    many(options.schedules)


if __name__ == "__main__":
    main()
