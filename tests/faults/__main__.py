"""The long fault run: `python -m tests.faults [cluster|embedded]`. Exits 1 if a guarantee was broken."""

import argparse
import json
import shutil
import signal
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from infra.stack import Stack
from tests.faults.installations import Cluster, Embedded
from tests.faults.run import run

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
parser.add_argument("mode", nargs="?", choices=["cluster", "embedded"], default="cluster")
parser.add_argument("--seed", type=int, default=1, help="chooses the faults")
parser.add_argument("--seconds", type=int, default=600, help="how long windows open and faults come")
parser.add_argument("--ranges", type=int, default=100, help="each opens a window every three seconds")
parser.add_argument("--faults", type=int, default=100, help="how many")
options = parser.parse_args()

signal.signal(signal.SIGTERM, signal.default_int_handler)
folder = Path(tempfile.mkdtemp(prefix="tidebell-faults-"))
print(f"The services' output is in {folder}, which is kept if the run fails.", flush=True)
with ExitStack() as started:
    if options.mode == "cluster":
        stack = started.enter_context(Stack(brokers=3))
        installation = Cluster(stack.environment, folder, stack)
    else:
        installation = Embedded({"TIDEBELL_DATA": str(folder / "data")}, folder)
    result = run(installation, options.seed, options.seconds, options.ranges, options.faults)
print(json.dumps(result.figures), *result.violations, sep="\n")
if result.violations:
    sys.exit(1)
print("No guarantee was broken.")
shutil.rmtree(folder)
