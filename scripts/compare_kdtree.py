#!/usr/bin/env python3
"""Time pointkit's searches beside SciPy and pykdtree on the CPU, and beside CuPy and PyTorch on the GPU.

Each builds a tree, if it has one, and searches it for other points. On the CPU they have equal threads; our time is the
whole kdtree-query command, with its reading and writing of NPY, and the others start from arrays in memory. On the GPU
all start from arrays on the card. Every peer's answers are checked against ours, and one that is absent is skipped.
"""

import argparse
import importlib.util
import math
import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import kdtree_on_gpu
import numpy as np
from numpy.typing import NDArray
from side_by_side import best_seconds, tool

Array = NDArray[Any]
RADII = 20  # at which pairs are counted


@dataclass(frozen=True)
class Case:
    """The k nearest, or else the points within a radius that holds about k: their `count`, `lists` or `pairs`."""

    shape: str
    k: int
    dims: int = 3
    period: float | None = None
    within: str | None = None

    def radius(self, count: int) -> float:
        return math.pow(3 * self.k / (4 * math.pi * count), 1 / 3)

    def radii(self, count: int) -> list[float]:
        return [self.radius(count) * (place + 1) / RADII for place in range(RADII)]


CASES = {
    "scan": Case("scan", 16),
    "periodic": Case("uniform", 16, period=1),
    "k200": Case("uniform", 200),
    "5d": Case("uniform", 16, dims=5),
    "count": Case("uniform", 30, within="count"),
    "lists": Case("uniform", 30, within="lists"),
    "pairs": Case("uniform", 300, period=1, within="pairs"),
}


def with_scipy(case: Case, points: Array, queries: Array, threads: int) -> Array:
    from scipy.spatial import cKDTree

    tree = cKDTree(points, boxsize=case.period)
    if case.within is None:
        return np.asarray(tree.query(queries, case.k, workers=threads)[0])
    if case.within == "pairs":
        others = cKDTree(queries, boxsize=case.period)
        return np.cumsum(tree.count_neighbors(others, case.radii(len(points)), cumulative=False))
    counts_only = case.within == "count"
    found = tree.query_ball_point(queries, case.radius(len(points)), workers=threads, return_length=counts_only)
    return np.asarray(found if counts_only else [len(rows) for rows in found])


def with_pykdtree(case: Case, points: Array, queries: Array, threads: int) -> Array:
    os.environ["OMP_NUM_THREADS"] = str(threads)
    from pykdtree.kdtree import KDTree

    return np.asarray(KDTree(points).query(queries, case.k)[0])


PEERS: dict[str, Callable[[Case, Array, Array, int], Array]] = {
    "scipy": with_scipy,
    "pykdtree": with_pykdtree,
}


def search_options(case: Case, count: int) -> list[object]:
    options: list[object] = ["-r", case.radius(count)] if case.within else ["-k", case.k]
    if case.within == "pairs":
        options = ["--pairs", ",".join(map(str, case.radii(count)))]
    if case.within == "count":
        options += ["--print", "count"]
    if case.period:
        options += ["--period", case.period]
    return options


def agrees(case: Case, theirs: Array, ours: Array) -> bool:
    """SciPy works in double precision, so now and then a point at the very radius falls on its other side."""
    if case.within is None:
        return bool(np.allclose(theirs.reshape(ours.shape), ours["distance"], rtol=1e-4, atol=1e-6))
    if case.within == "pairs":
        return bool(np.allclose(theirs, ours["count"], rtol=1e-5, atol=3))
    counts = ours.ravel() if case.within == "count" else np.bincount(ours["query"], minlength=len(theirs))
    return bool(np.abs(theirs - counts).mean() < 1e-3)


def least_cpu_seconds(work: Callable[[], object], repeats: int) -> float:
    """The processor time of this process and the commands that it runs, which other load changes little."""

    def now() -> float:
        times = os.times()
        return time.process_time() + times.children_user + times.children_system

    spent = []
    for _ in range(repeats):
        start = now()
        work()
        spent.append(now() - start)
    return min(spent)


def compare(folder: Path, name: str, options: argparse.Namespace) -> None:
    case = CASES[name]
    seconds_of = least_cpu_seconds if options.cpu_time else best_seconds
    points_file, queries_file, answers_file = (folder / f"{part}.npy" for part in ("points", "queries", "answers"))
    for seed, file in ((1, points_file), (2, queries_file)):
        tool("points-gen", case.shape, options.count, "--dims", case.dims, "--seed", seed, "-o", file)
    command = ["kdtree-query", points_file, queries_file, *search_options(case, options.count)]
    command += ["-j", options.threads, "--device", "cpu", "-o", answers_file]
    ours = seconds_of(partial(tool, *command), options.repeats)
    print(f"{name}\tpointkit (CPU)\t{ours:.3f} s")

    points, queries, answers = np.load(points_file), np.load(queries_file), np.load(answers_file)
    is_plain = case.period is None and case.within is None
    for peer in PEERS if is_plain else ["scipy"]:
        if importlib.util.find_spec(peer) is None:
            continue
        search = partial(PEERS[peer], case, points, queries, options.threads)
        if not agrees(case, search(), answers):
            raise SystemExit(f"{peer} finds other answers for {name}")
        seconds = seconds_of(search, options.repeats)
        print(f"{name}\t{peer}\t{seconds:.3f} s\t{seconds / ours:.1f} times ours")


def compare_on_cpu(folder: Path, names: list[str], options: argparse.Namespace) -> None:
    print(f"on the CPU: {options.count} points, {options.threads} threads")
    for peer in PEERS:
        if importlib.util.find_spec(peer) is None:
            print(f"skipped: {peer}, which is not installed")
    for name in names:
        compare(folder, name, options)


def main() -> None:
    cases = list(CASES | kdtree_on_gpu.CASES)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", action="append", choices=cases, help="may be repeated; by default, all")
    parser.add_argument("--device", choices=["cpu", "gpu"], help="by default, both")
    gpu_peers = list(kdtree_on_gpu.PEERS)
    parser.add_argument("--peer", action="append", choices=gpu_peers, help="on the GPU; by default, all")
    parser.add_argument("-n", "--count", type=int, default=1_000_000, help="of points; many dimensions take fewer")
    parser.add_argument("-j", "--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--repeats", type=int, default=3, help="the best of these counts")
    parser.add_argument("--cpu-time", action="store_true", help="instead of wall time; for -j 1 on a busy machine")
    options = parser.parse_args()
    wanted = options.case or cases
    on_cpu = [name for name in CASES if name in wanted and options.device != "gpu"]
    on_gpu = [name for name in kdtree_on_gpu.CASES if name in wanted and options.device != "cpu"]
    if not on_cpu and not on_gpu:
        parser.error(f"none of those cases is for the {options.device.upper()}; leave out --device")
    with tempfile.TemporaryDirectory() as folder:
        if on_cpu:
            compare_on_cpu(Path(folder), on_cpu, options)
        if on_gpu:
            kdtree_on_gpu.compare_on_gpu(
                Path(folder), on_gpu, options.peer or gpu_peers, options.count, options.repeats
            )


if __name__ == "__main__":
    main()
