"""`tidebell`, with a wall clock that is off by as many seconds as the file `skew` says."""

import time
from pathlib import Path

from tidebell.cli import main

real_ns, skew = time.time_ns, Path("skew").absolute()
time.time_ns = lambda: real_ns() + int(skew.read_text()) * 10**9
time.time = lambda: time.time_ns() / 1e9
main()
