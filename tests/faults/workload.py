"""What the system is given to do during a fault run, and the record that its steps write for themselves."""

import os
import threading
from dataclasses import dataclass
from pathlib import Path

from tidebell_activities.context import current
from tidebell_contracts.times import rfc3339

PERIOD_SECONDS = 3
WINDOW_SECONDS = 4
ROUND_SECONDS = 10
NAMES = ("red", "blue")

# It outlasts a lease, so a frozen runner's command would still be writing when the next holder began.
HOLD = """
echo "began $TIDEBELL_WORK_ITEM hold" >> record
for tick in $(seq 100); do
    echo "holding $TIDEBELL_WORK_ITEM $1" >> record
    if [ -e calm ]; then break; fi
    sleep 0.25
done
"""


def note():
    """The `python` step."""
    with Path("record").open("a") as record:
        record.write(f"began {current().work_item} {current().step}\n")


@dataclass(frozen=True)
class Workload:
    start: int
    seconds: int
    ranges: int

    @property
    def end(self):
        return self.start + self.seconds

    def windows(self):
        """Each range and start, worked out without the calendar."""
        lanes = [(f"r{n}", self.start + n % PERIOD_SECONDS, PERIOD_SECONDS) for n in range(self.ranges)]
        lanes += [(name, self.start, ROUND_SECONDS) for name in NAMES]
        return [(name, at) for name, first, period in lanes for at in range(first, self.end + 1, period)]

    def workflows_of(self, range_name):
        return ("Hold", "Ask") if range_name in NAMES else ("Maintain",)

    def work_items(self):
        """Each Ask starts an Answer."""
        return sum(3 if name in NAMES else 1 for name, _ in self.windows())

    def definitions(self):
        def every(seconds, first):
            bounds = {"starts": rfc3339(first), "ends": rfc3339(self.end)}
            return {"every": f"{seconds}s", "duration": f"{WINDOW_SECONDS}s", **bounds}

        def workflow(schedule, *steps, **more):
            trigger = {"schedule": schedule, "event_type": "start"}
            return {"triggers": [trigger], "late_start": "run", "steps": list(steps), **more}

        def step(name, activity, inputs, **more):
            return {"id": name, "do": activity, "with": inputs, **more}

        its_range, function = "${{ event.time_range_name }}", {"function": f"{__name__}:note"}
        ranges = {f"r{n}": every(PERIOD_SECONDS, self.start + n % PERIOD_SECONDS) for n in range(self.ranges)}
        return {
            "timetables": {
                "Windows": {"ranges": ranges},
                "Rounds": {"ranges": dict.fromkeys(NAMES, every(ROUND_SECONDS, self.start))},
            },
            "schedules": {name: {"time_ranges": {"of": [name]}, "on_missed": "all"} for name in ("Windows", "Rounds")},
            "workflows": {
                "Maintain": workflow(
                    "Windows",
                    step("enter", "set_maintenance_mode", {"computers": [its_range]}),
                    step("once", "python", function, on_error="continue"),
                    step("again", "python", function, repeatable=True),
                    step("wait", "wait_for_scheduled_event", {"schedule_name": "Windows", "event_type": "end"}),
                    step("leave", "clear_maintenance_mode", {"computers": [its_range]}),
                ),
                "Hold": workflow(
                    "Rounds",
                    step("hold", "command", {"run": ["sh", "-c", HOLD, "sh", its_range]}, on_error="continue"),
                    exclusive=[its_range],
                ),
                "Ask": workflow(
                    "Rounds",
                    step("ask", "publish_event", {"type": "Question", "data": {"asker": "${{ work_item.id }}"}}),
                    step("wait", "wait_for_event", {"type": "Reply", "all": {"asker": "${{ work_item.id }}"}}),
                ),
                "Answer": {
                    "triggers": [{"event": {"type": "Question"}}],
                    "steps": [
                        step("reply", "publish_event", {"type": "Reply", "data": {"asker": "${{ event.asker }}"}})
                    ],
                },
            },
        }


class StepRecord:
    """A named pipe, so that it has one order without a clock, and takes lines while the disk is full."""

    def __init__(self, folder):
        os.mkfifo(folder / "record")
        self._pipe = os.open(folder / "record", os.O_RDWR)
        self.lines = []
        self._reading = threading.Thread(target=self._read, daemon=True)
        self._reading.start()

    def _read(self):
        with os.fdopen(self._pipe) as pipe:
            while (line := pipe.readline()) != "end\n":
                self.lines.append(tuple(line.split()))

    def close(self):
        os.write(self._pipe, b"end\n")
        self._reading.join()
