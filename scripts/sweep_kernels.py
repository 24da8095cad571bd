#!/usr/bin/env python3
"""Time the variants of the kernels that docs/learning.md explains, and draw a chart for each comparison.

The times are the benchmark's rows compare/CHART/VARIANT/X, so the data is already on the device, the kernels are warm
and the results are checked. They are kept in FOLDER as CSV, so that --plot-only can draw them on another machine.
"""

import argparse
import csv
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

BUILD = Path(os.environ.get("BUILD", Path(__file__).resolve().parent.parent / "build"))
STYLES = [("#0072b2", "o"), ("#e69f00", "s"), ("#009e73", "^")]  # a colour and a marker for each variant


class Chart(NamedTuple):
    title: str
    across: str
    up: str


CHARTS = {
    "updates": Chart("Summing the clusters of k-means", "clusters", "ms for 20 iterations"),
    "grids": Chart("Finding a boid's neighbours", "boids", "ms a step"),
    "builders": Chart("Building a balanced tree", "points", "ms"),
    "traversals-uniform": Chart("Searching a balanced tree of uniform points", "neighbours", "ms"),
    "traversals-clustered": Chart("Searching a balanced tree of clustered points", "neighbours", "ms"),
}


class Timing(NamedTuple):
    chart: str
    variant: str
    x: int
    ms: float
    setting: str  # the device, and any division of the sizes


def run_benchmark(device: str, shrink: int) -> list[Timing]:
    bench = BUILD / "bench"
    if not bench.exists():
        sys.exit(f"{bench} is missing; run 'make build/bench', or set BUILD to the folder that has it")
    environment = os.environ | {"POINTKIT_DEVICE": device, "SHRINK": str(shrink)}
    run = subprocess.run([bench, "^compare/"], env=environment, capture_output=True, text=True)
    device_line = re.search(r"^bench: on (.*), with", run.stderr, re.MULTILINE)
    if run.returncode != 0 or not device_line:
        sys.exit(run.stderr.strip() or f"{bench} ended with status {run.returncode}")
    setting = device_line[1]
    if shrink > 1:
        setting += f", at 1/{shrink} of the usual sizes"
    timings = []
    for line in run.stdout.splitlines():
        name, ms = line.split("\t")[:2]
        _, chart, variant, x = name.split("/")
        timings.append(Timing(chart, variant, int(x), float(ms), setting))
    return timings


def write_timings(path: Path, timings: list[Timing]) -> None:
    with path.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(Timing._fields)
        table.writerows(timings)


def read_timings(path: Path) -> list[Timing]:
    if not path.exists():
        sys.exit(f"{path} is missing; measure first, without --plot-only")
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    return [Timing(row["chart"], row["variant"], int(row["x"]), float(row["ms"]), row["setting"]) for row in rows]


def plot(path: Path, chart: Chart, timings: list[Timing]) -> None:
    from matplotlib.figure import Figure  # measuring needs no matplotlib
    from matplotlib.ticker import LogLocator

    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.add_subplot()
    variants = dict.fromkeys(timing.variant for timing in timings)
    for variant, (colour, marker) in zip(variants, STYLES, strict=True):
        own = [timing for timing in timings if timing.variant == variant]
        axes.loglog([timing.x for timing in own], [timing.ms for timing in own], c=colour, marker=marker, label=variant)
    ticks = sorted({timing.x for timing in timings})
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.set_xticks([], minor=True)
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set_yticks([], minor=True)
    axes.set(title=f"{chart.title}\non {timings[0].setting}", xlabel=chart.across, ylabel=chart.up)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=100)
    print(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="for times.csv and the charts")
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu", help="the CPU lacks some of the variants")
    parser.add_argument("--shrink", type=int, default=1, metavar="N", help="divide the numbers of points by N")
    stages = parser.add_mutually_exclusive_group()
    stages.add_argument("--measure-only", action="store_true", help="write times.csv, and draw nothing")
    stages.add_argument("--plot-only", action="store_true", help="draw the times.csv that is in FOLDER")
    options = parser.parse_args()
    table = options.folder / "times.csv"
    if not options.plot_only:
        if options.device == "cpu":
            print("note: on the CPU the three updates are the same code, as are lean and in-place", file=sys.stderr)
        options.folder.mkdir(parents=True, exist_ok=True)
        write_timings(table, run_benchmark(options.device, options.shrink))
    if not options.measure_only:
        timings = read_timings(table)
        for name, chart in CHARTS.items():
            plot(options.folder / f"{name}.png", chart, [timing for timing in timings if timing.chart == name])


if __name__ == "__main__":
    main()
