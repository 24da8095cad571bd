#!/usr/bin/env python3
"""Time kdtree-query beside SciPy's cKDTree, and pykdtree and CuPy's KDTree where they are installed.

Each builds a tree over `scan` points and finds the k nearest of as many other points, with equal threads. Our time is
the whole command, with its reading and writing of NPY; the others start from arrays in memory.
"""

import argparse
import importlib.util
import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from side_by_side import best_seconds, tool

Points = NDArray[np.float32]
Search = Callable[[Points, Points, int, int], NDArray[np.floating]]


def with_scipy(points: Points, queries: Points, k: int, threads: int) -> NDArray[np.floating]:
    from scipy.spatial import cKDTree

    return np.asarray(cKDTree(points).query(queries, k, workers=threads)[0])


def with_pykdtree(points: Points, queries: Points, k: int, threads: int) -> NDArray[np.floating]:
    os.environ["OMP_NUM_THREADS"] = str(threads)
    from pykdtree.kdtree import KDTree

    return np.asarray(KDTree(points).query(queries, k)[0])


def with_cupy(points: Points, queries: Points, k: int, _threads: int) -> NDArray[np.floating]:
    import cupy
    from cupyx.scipy.spatial import KDTree

    return np.asarray(KDTree(cupy.asarray(points)).query(cupy.asarray(queries), k)[0].get())


PEERS: dict[str, Search] = {"scipy": with_scipy, "pykdtree": with_pykdtree, "cupy": with_cupy}


def compare(folder: Path, count: int, k: int, threads: int, repeats: int) -> None:
    points_file, queries_file, answers_file = (folder / f"{name}.npy" for name in ("points", "queries", "answers"))
    tool("points-gen", "scan", count, "--seed", 1, "-o", points_file)
    tool("points-gen", "scan", count, "--seed", 2, "-o", queries_file)
    command = ("kdtree-query", points_file, queries_file, "-k", k, "-j", threads, "--device", "cpu", "-o", answers_file)
    ours = best_seconds(partial(tool, *command), repeats)
    print(f"{count} points, k = {k}, {threads} threads\npointkit (CPU)\t{ours:.3f} s")
    points, queries, expected = np.load(points_file), np.load(queries_file), np.load(answers_file)["distance"]
    for name, search in PEERS.items():
        if importlib.util.find_spec(name) is None:
            print(f"{name}\tnot installed")
            continue
        if not np.allclose(search(points, queries, k, threads).reshape(expected.shape), expected, rtol=1e-4):
            raise SystemExit(f"{name} finds other distances")
        seconds = best_seconds(partial(search, points, queries, k, threads), repeats)
        print(f"{name}\t{seconds:.3f} s\t{seconds / ours:.1f} times ours")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-n", "--count", type=int, default=1_000_000)
    parser.add_argument("-k", type=int, default=16)
    parser.add_argument("-j", "--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--repeats", type=int, default=3, help="the best of these counts")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare(Path(folder), options.count, options.k, options.threads, options.repeats)


if __name__ == "__main__":
    main()
