#!/usr/bin/env python3
"""Time kmeans beside scikit-learn: 20 Lloyd iterations from the first k points of `mixture`, and then the
default options of each, with equal threads.

Our time is the whole command, with its reading and writing of NPY; scikit-learn starts from an array in memory.
"""

import argparse
import json
import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from side_by_side import best_seconds, tool
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

ITERATIONS = 20
LLOYD_PROBLEMS = [(2_000_000, 3, 256), (200_000, 128, 256)]  # points, dimensions and k
DEFAULT_PROBLEMS = [
    (20_000, 3, 4),
    (1_000_000, 3, 4),
    (1_000_000, 3, 64),
    (20_000, 3, 3000),
    (100_000, 16, 8),
    (100_000, 16, 100),
    (100_000, 128, 4),
    (100_000, 128, 1000),
]


def compare_lloyd(folder: Path, count: int, dims: int, k: int, threads: int, repeats: int) -> None:
    points_file, report_file = folder / "points.npy", folder / "report.json"
    tool("points-gen", "mixture", count, "--dims", dims, "--seed", 1, "-o", points_file)
    plain_lloyd = ("--init", "first", "--tol", 0, "--max-iter", ITERATIONS, "-q", "-j", threads, "--device", "cpu")
    outputs = ("--report", report_file, "-o", folder / "labels.npy")
    ours = best_seconds(partial(tool, "kmeans", k, points_file, *plain_lloyd, *outputs), repeats)
    points = np.load(points_file)
    model = KMeans(k, init=points[:k], n_init=1, max_iter=ITERATIONS, tol=0)
    with threadpool_limits(threads):
        theirs = best_seconds(partial(model.fit, points), repeats)
    if not np.isclose(model.inertia_, json.loads(report_file.read_text())["sse"], rtol=1e-2):
        raise SystemExit("scikit-learn reaches another error")
    print(f"{count} x {dims}, k = {k}, {threads} threads\tpointkit {ours:.3f} s", end="\t")
    print(f"scikit-learn {theirs:.3f} s\t{theirs / ours:.1f} times ours")


def compare_defaults(folder: Path, count: int, dims: int, k: int, threads: int, repeats: int) -> None:
    points_file, report_file = folder / "points.npy", folder / "report.json"
    tool("points-gen", "mixture", count, "--dims", dims, "--seed", 1, "-o", points_file)
    outputs = ("--report", report_file, "-o", folder / "labels.npy")
    ours = best_seconds(partial(tool, "kmeans", k, points_file, "-j", threads, "--device", "cpu", *outputs), repeats)
    points = np.load(points_file)
    model = KMeans(k, n_init=1, random_state=0)
    with threadpool_limits(threads):
        theirs = best_seconds(partial(model.fit, points), repeats)
    offsets = points - model.cluster_centers_[model.labels_]
    excess = np.square(offsets, dtype=np.float64).sum() / json.loads(report_file.read_text())["sse"] - 1
    print(f"{count} x {dims}, k = {k}, defaults\tpointkit {ours:.3f} s", end="\t")
    print(f"scikit-learn {theirs:.3f} s\t{theirs / ours:.1f} times ours\terror {excess:+.3%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-j", "--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--repeats", type=int, default=3, help="the best of these counts")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for count, dims, k in LLOYD_PROBLEMS:
            compare_lloyd(Path(folder), count, dims, k, options.threads, options.repeats)
        for count, dims, k in DEFAULT_PROBLEMS:
            compare_defaults(Path(folder), count, dims, k, options.threads, options.repeats)


if __name__ == "__main__":
    main()
