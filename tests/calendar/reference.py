"""A slow, plain reading of docs/calendar.md, one occurrence at a time, and random definitions to try it on."""

import random
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from schedule_core import END, RECURRING, START, parse_duration, time_zone

DAY = 86400
NAMES = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
FIXED_CRON = "0,40 0-3,23 * * *"
FIXED_CRON_TIMES = [f"{hour:02}:{minute:02}" for hour in (0, 1, 2, 3, 23) for minute in (0, 40)]
# Each with a day on which its clocks change: by an hour, by half an hour, at midnight, and by a whole day.
CHANGES = [
    ("America/New_York", "2021-03-14"),
    ("America/New_York", "2021-11-07"),
    ("Australia/Lord_Howe", "2021-04-04"),
    ("Australia/Lord_Howe", "2021-10-03"),
    ("America/Havana", "2021-03-14"),
    ("America/Santiago", "2021-04-03"),
    ("America/St_Johns", "2010-11-07"),
    ("Pacific/Apia", "2011-12-30"),
]


class Trial(NamedTuple):
    file: dict[str, Any]
    zone: ZoneInfo
    middle: date

    @property
    def after(self) -> int:
        return instant(self.middle - timedelta(5), "00:00", self.zone)

    @property
    def until(self) -> int:
        return self.after + 10 * DAY


def random_trial(seed: int) -> Trial:
    pick = random.Random(seed).choice
    zone, middle = pick(CHANGES)

    def clock_time() -> str:
        return f"{pick([0, 1, 2, 2, 3, 9, 22, 23]):02}:{pick([0, 15, 30, 45]):02}"

    def rule() -> dict[str, Any]:
        at = pick([clock_time(), [clock_time(), clock_time()], {"from": "22:00", "to": "04:00", "every": "50m"}])
        return pick(
            [
                {"daily": {}, "at": at},
                {"weekly": {"days": [pick(NAMES), "saturday", "sunday"]}, "at": at},
                {"every": pick(["70m", "5h"])},
                {"cron": pick(["20 * * * *", FIXED_CRON, "0 * * * 0,6"])},
            ]
        ) | pick([{}, {}, {"offset": pick(["1d", "-1d", "90m", "-2d1h"])}])

    freeze = {
        "weekly": {"days": [pick(NAMES), pick(NAMES[4:])]},
        "at": clock_time(),
        "duration": pick(["1d", "5h", "2d"]),
    }
    hours = {"weekly": {"days": ["friday", "sunday", pick(NAMES)]}, "at": clock_time(), "duration": pick(["9h", "1d"])}

    def constraints() -> dict[str, Any]:
        kept = pick([{}, {"not_during": ["F"]}, {"only_during": ["H"]}, {"not_during": ["F"], "only_during": ["H"]}])
        return kept | {"if_blocked": pick(["skip", "next_day", "previous_day"])}

    window = rule() | pick([{"duration": pick(["45m", "30h", "1d"])}, {"until": "06:10"}]) | pick([{}, constraints()])
    follow = {"time_ranges": {"of": ["W"], "events": pick([["start"], ["end"], ["start", "end"]])}}
    timetables = {name: {"ranges": {"R": each}} for name, each in (("F", freeze), ("H", hours), ("W", window))}
    file = {"time_zone": zone, "timetables": timetables, "schedules": {"S": pick([rule(), follow]) | constraints()}}
    return Trial(file, time_zone(zone), date.fromisoformat(middle))


def instant(day: date, at: str, zone: ZoneInfo) -> int:
    # With fold=0, datetime itself moves a skipped time forward and takes the first of a repeated one.
    return int(datetime.combine(day, time.fromisoformat(at), zone).timestamp())


def add(moment: int, days: int, seconds: float, zone: ZoneInfo) -> int:
    moved = (datetime.fromtimestamp(moment, zone) + timedelta(days)).timestamp() if days else moment
    return int(moved + seconds)


class Reference:
    def __init__(self, trial: Trial) -> None:
        self.trial, self.zone = trial, trial.zone
        self.cover = {name: self.windows(self.range(name), 60) for name in "FH"}

    def range(self, timetable: str) -> Any:
        return self.trial.file["timetables"][timetable]["ranges"]["R"]

    def recurrence(self, rule: Any, reach: int) -> set[int]:
        days = [self.trial.middle + timedelta(n) for n in range(-reach, reach)]
        lo, hi = (instant(days[index], "00:00", self.zone) for index in (0, -1))
        if "every" in rule:
            step = int(parse_duration(rule["every"]).seconds)
            return set(range(lo - lo % step, hi, step))
        if rule.get("cron") in ("20 * * * *", "0 * * * 0,6"):
            faces = {t: datetime.fromtimestamp(t, self.zone) for t in range(lo, hi, 600)}
            if rule["cron"].startswith("20"):
                return {t for t, face in faces.items() if face.minute == 20}
            return {t for t, face in faces.items() if face.minute == 0 and face.weekday() >= 5}
        at = rule.get("at", FIXED_CRON_TIMES)
        days = [day for day in days if "weekly" not in rule or NAMES[day.weekday()] in rule["weekly"]["days"]]
        if isinstance(at, dict):
            spans = [(instant(d, at["from"], self.zone), instant(d + timedelta(1), at["to"], self.zone)) for d in days]
            return {t for first, last in spans for t in range(first, max(first, last) + 1, 3000)}
        return {instant(day, each, self.zone) for day in days for each in (at if isinstance(at, list) else [at])}

    def occurrences(self, rule: Any, reach: int) -> set[int]:
        offset = parse_duration(rule.get("offset", 0), signed=True)
        return {add(t, offset.days, offset.seconds, self.zone) for t in self.recurrence(rule, reach)}

    def end(self, rule: Any, start: int) -> int:
        length = parse_duration(rule.get("duration", 0))
        if length.seconds:
            return int(start + length.seconds)
        face = datetime.fromtimestamp(start, self.zone).replace(tzinfo=None)
        skipped = datetime.fromtimestamp(start - DAY, self.zone).replace(tzinfo=None) + timedelta(1)
        if skipped.replace(tzinfo=self.zone).timestamp() == start and self.asks(rule, skipped) > self.asks(rule, face):
            face = skipped
        last = face + timedelta(length.days)
        if "until" in rule:
            day = face.date() + timedelta(f"{face:%H:%M}" >= rule["until"])
            last = datetime.combine(day, time.fromisoformat(rule["until"]))
        end = int(last.replace(tzinfo=self.zone).timestamp())
        # Only where a whole day is skipped can the clock's face leave a window no length.
        return end if end > start else start + int((last - face).total_seconds())

    def asks(self, rule: Any, face: datetime) -> bool:
        at = rule.get("at", FIXED_CRON_TIMES if rule.get("cron") == FIXED_CRON else [])
        on_the_day = "weekly" not in rule or NAMES[face.weekday()] in rule["weekly"]["days"]
        return on_the_day and f"{face:%H:%M}" in (at["from"] if isinstance(at, dict) else at)

    def windows(self, rule: Any, reach: int) -> list[tuple[int, int]]:
        return [(start, self.end(rule, start)) for start in self.judged(rule, self.occurrences(rule, reach))]

    def judged(self, rule: Any, moments: set[int]) -> set[int]:
        def passes(t: int) -> bool:
            inside = {name: any(a <= t < b for a, b in self.cover[name]) for key in keys for name in rule[key]}
            return inside.get("H", True) and not inside.get("F", False)

        keys = rule.keys() & {"only_during", "not_during"}
        # The timetables repeat weekly, so what finds no day in three weeks finds none.
        tries = {"next_day": range(22), "previous_day": range(0, -22, -1)}.get(rule.get("if_blocked"), [0])
        landed = (next(filter(passes, (add(t, n, 0, self.zone) for n in tries)), None) for t in moments)
        return {t for t in landed if t is not None}

    def events(self) -> list[tuple[datetime, str]]:
        rule, window = self.trial.file["schedules"]["S"], self.range("W")
        if "time_ranges" not in rule:
            found = [(t, RECURRING) for t in self.judged(rule, self.occurrences(rule, 30))]
        elif rule["time_ranges"]["events"] == ["end"]:
            found = [(t, END) for t in self.judged(rule, {end for _, end in self.windows(window, 36)})]
        else:
            starts = self.judged(rule, {start for start, _ in self.windows(window, 36)})
            found = [(t, START) for t in starts]
            found += [(self.end(window, t), END) for t in starts if "end" in rule["time_ranges"]["events"]]
        inside = sorted(each for each in found if self.trial.after < each[0] <= self.trial.until)
        return [(datetime.fromtimestamp(t, UTC), kind) for t, kind in inside]
