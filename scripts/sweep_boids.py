#!/usr/bin/env python3
"""Time boids-sim by method, flock size and block size, and plot that and the time of each step of a long run.

The measurements are kept in FOLDER as CSV, so that --plot-only can draw them on another machine.
"""

import argparse
import csv
import json
import tempfile
from pathlib import Path

from side_by_side import tool

METHODS = {"naive": "#d55e00", "scattered": "#0072b2", "coherent": "#009e73"}
COUNTS = [5_000, 10_000, 20_000, 50_000, 100_000, 200_000, 500_000, 1_000_000]
BLOCKS = [128, 256, 512, 1024]
USUAL_BLOCK = 256
PAIR_BUDGET = 2e12  # all pairs cost the same at every step, so a few steps of a large flock tell

Row = dict[str, str]


def simulate(device: str, method: str, count: int, block: int, steps: int, *more: object) -> None:
    choices = ("--device", device, "--method", method, "--block", block, "--steps", steps)
    tool("boids-sim", "-q", "-n", count, *choices, "--to", "npy", "-o", "/dev/null", *more)


def mean_step_ms(device: str, method: str, count: int, block: int, steps: int) -> float:
    if method == "naive":
        steps = max(2, min(steps, int(PAIR_BUDGET / count**2)))
    with tempfile.NamedTemporaryFile() as report:
        simulate(device, method, count, block, steps, "--report", report.name)
        return float(json.loads(Path(report.name).read_text())["ms"]["simulate"]) / steps


def measure(folder: Path, device: str, counts: list[int], steps: int) -> None:
    middle = counts[len(counts) // 2]
    runs = [(count, USUAL_BLOCK) for count in counts] + [(middle, block) for block in BLOCKS if block != USUAL_BLOCK]
    with (folder / "times.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["method", "count", "block", "ms"])
        for method in METHODS:
            for count, block in runs:
                table.writerow([method, count, block, f"{mean_step_ms(device, method, count, block, steps):.4g}"])
    for method in ("scattered", "coherent"):
        simulate(device, method, middle, USUAL_BLOCK, steps, "--log", folder / f"{method}.csv")


def read_rows(path: Path) -> list[Row]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def curve(rows: list[Row], across: str, up: str, **where: object) -> tuple[list[float], list[float]]:
    chosen = [row for row in rows if all(row[key] == str(value) for key, value in where.items())]
    chosen.sort(key=lambda row: float(row[across]))
    return [float(row[across]) for row in chosen], [float(row[up]) for row in chosen]


def plot(folder: Path) -> None:
    from matplotlib.figure import Figure  # measuring needs no matplotlib

    times = read_rows(folder / "times.csv")
    middle = next(int(row["count"]) for row in times if int(row["block"]) != USUAL_BLOCK)
    figure = Figure(figsize=(10, 7), layout="constrained")
    by_count, by_block, by_step, crowding = (figure.add_subplot(2, 2, place) for place in range(1, 5))
    for method, colour in METHODS.items():
        by_count.loglog(*curve(times, "count", "ms", method=method, block=USUAL_BLOCK), "o-", c=colour, label=method)
        by_block.loglog(*curve(times, "block", "ms", method=method, count=middle), "o-", c=colour, label=method)
        if method != "naive":
            log = read_rows(folder / f"{method}.csv")
            by_step.plot(*curve(log, "step", "ms"), c=colour, alpha=0.25, linewidth=0.6)
            by_step.plot(*curve(log, "step", "ms_smoothed"), c=colour, label=method)
    crowding.plot(*curve(read_rows(folder / "coherent.csv"), "step", "mean_neighbours"), c="0.2")
    by_count.set(title="By flock size", xlabel="boids", ylabel="ms a step")
    by_block.set(title=f"By block size, {middle:,} boids", xlabel="threads in a block", ylabel="ms a step")
    by_block.set_xticks(BLOCKS, [str(block) for block in BLOCKS])
    by_block.set_xticks([], minor=True)
    by_step.set(title=f"By step, {middle:,} boids", xlabel="step", ylabel="ms, raw and smoothed", ylim=(0, None))
    crowding.set(title="Clumping in that run", xlabel="step", ylabel="mean neighbours")
    for axes in (by_count, by_block, by_step):
        axes.legend()
    for axes in figure.axes:
        axes.grid(alpha=0.3)
    figure.savefig(folder / "boids-sweep.png", dpi=100)
    print(folder / "boids-sweep.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--device", default="gpu")
    parser.add_argument("--steps", type=int, default=1000, help="from rest, in the default box")
    parser.add_argument("--counts", type=int, nargs="+", default=COUNTS)
    stages = parser.add_mutually_exclusive_group()
    stages.add_argument("--measure-only", action="store_true")
    stages.add_argument("--plot-only", action="store_true")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    if not options.plot_only:
        measure(options.folder, options.device, sorted(options.counts), options.steps)
    if not options.measure_only:
        plot(options.folder)


if __name__ == "__main__":
    main()
