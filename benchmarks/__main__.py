"""Runs the benchmarks one after another, and prints a Markdown table."""

import argparse
from pathlib import Path

from benchmarks import chart, features, filters, harness, recurrences, schedules, servers, topics, work_items

BENCHMARKS = {
    benchmark.__name__.replace("_", "-"): benchmark
    for benchmark in (
        work_items.throughput,
        work_items.wake_up,
        schedules.burst,
        schedules.lateness,
        schedules.main_job,
        work_items.waiting,
        filters.matching,
        servers.overlapping_http,
        features.command_line,
        recurrences.recurrences,
        filters.filters,
        features.features,
        servers.activities,
        topics.topics,
    )
}


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"all by default: {', '.join(BENCHMARKS)}")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size; 0.1 gives a quick look")
    parser.add_argument("--chart", type=Path, help="write the ratios to this SVG file")
    asked = parser.parse_args()
    if unknown := set(asked.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {min(unknown)}")
    figures = []
    print("| What | Figure | Peer | Times better |\n|---|---|---|---|")
    with harness.servers:
        for figure in (figure for name in asked.names or BENCHMARKS for figure in BENCHMARKS[name](asked.scale)):
            beside = f"{figure.peer}: {number(figure.peer_value)} | {figure.ratio:.1f}" if figure.peer_value else "|"
            print(f"| {figure.what} | {number(figure.value)} {figure.unit} | {beside} |", flush=True)
            figures.append(figure)
    if asked.chart:
        asked.chart.write_text(chart.svg(figures))


main()
