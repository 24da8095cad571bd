"""The GPU half of compare_kdtree.py: libpointkit.so beside CuPy's KDTree, and beside brute force in PyTorch.

Each starts from points and queries on the card, and ends with the rows of the neighbours there. Building counts too.
"""

import ctypes as c
import importlib
import importlib.util
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from side_by_side import best_seconds, tool

Array = NDArray[Any]
LIBRARY = Path(os.environ.get("BUILD", Path(__file__).resolve().parent.parent / "build")) / "libpointkit.so"
PK_GPU, PK_FLOAT, PK_NO_DEVICE = 1, 0, 5


@dataclass(frozen=True)
class Case:
    """The counts are shares of --count. They fall as the dimensions rise, to keep the peers within seconds."""

    shape: str
    dims: int
    k: int
    points: float
    queries: float


CASES = {
    "3d": Case("uniform", 3, 16, points=1, queries=1),
    "5d": Case("uniform", 5, 16, points=1, queries=0.1),
    "16d": Case("mixture", 16, 10, points=0.5, queries=0.05),
    "128d": Case("mixture", 128, 10, points=0.2, queries=0.02),
    "384d": Case("mixture", 384, 10, points=0.1, queries=0.01),
}


@dataclass(frozen=True)
class Contender:
    """`search` returns when the card has finished. `fetch_rows` brings its latest answer to the host."""

    search: Callable[[], None]
    fetch_rows: Callable[[], Array]


class Points(c.Structure):
    _fields_ = [
        ("data", c.c_void_p),
        ("count", c.c_int64),
        ("dims", c.c_int32),
        ("type", c.c_int),
        ("stride", c.c_size_t),
    ]


class ContextOptions(c.Structure):
    """A struct that begins with its size may stop after any field. The rest keep their defaults."""

    _fields_ = [("size", c.c_size_t), ("device", c.c_int), ("gpu", c.c_int32)]


class SearchOptions(c.Structure):
    _fields_ = [("size", c.c_size_t), ("k", c.c_int32)]


class Pointkit:
    """A context on the first GPU. It stays open until the process ends."""

    def __init__(self) -> None:
        self.library = c.CDLL(str(LIBRARY))
        self.library.pk_message.restype = c.c_char_p
        self.library.pk_device_name.restype = c.c_char_p
        self.context = c.c_void_p()
        options = ContextOptions(c.sizeof(ContextOptions), PK_GPU, 0)
        self.status = self.library.pk_context_create(c.byref(options), c.byref(self.context))

    def message(self) -> str:
        return str(self.library.pk_message(self.context).decode())

    def check(self, status: int) -> None:
        if status:
            raise SystemExit(self.message())

    def copy(self, target: object, source: object, size: int) -> None:
        self.check(self.library.pk_copy(self.context, target, source, c.c_size_t(size)))

    @contextmanager
    def on_card(self, array: Array) -> Iterator[c.c_void_p]:
        memory = c.c_void_p()
        self.check(self.library.pk_allocate(self.context, c.c_size_t(array.nbytes), c.byref(memory)))
        self.copy(memory, array.ctypes, array.nbytes)
        yield memory
        self.library.pk_release(self.context, memory)

    def contender(self, points: Array, queries: Array, k: int, memory: ExitStack, with_distances: bool) -> Contender:
        def described(array: Array) -> Points:
            return Points(memory.enter_context(self.on_card(array)), len(array), array.shape[1], PK_FLOAT, 0)

        own_points, own_queries = described(points), described(queries)
        rows = np.zeros((len(queries), k), np.int32)
        own_rows = memory.enter_context(self.on_card(rows))
        distances = memory.enter_context(self.on_card(np.zeros(rows.shape, np.float32))) if with_distances else None
        options = SearchOptions(c.sizeof(SearchOptions), k)

        def search() -> None:
            tree = c.c_void_p()
            self.check(self.library.pk_tree_build(self.context, c.byref(own_points), None, c.byref(tree)))
            self.check(self.library.pk_tree_nearest(tree, c.byref(own_queries), c.byref(options), own_rows, distances))
            self.library.pk_tree_destroy(tree)

        def fetch_rows() -> Array:
            self.copy(rows.ctypes, own_rows, rows.nbytes)
            return rows

        return Contender(search, fetch_rows)


def with_kdtree_of(module: str, points: Array, queries: Array, k: int) -> Contender:
    """A class KDTree that takes CuPy's arrays."""
    cupy = importlib.import_module("cupy")
    spatial = importlib.import_module(module)
    own_points, own_queries = cupy.asarray(points), cupy.asarray(queries)
    latest: dict[str, Any] = {}

    def search() -> None:
        latest["rows"] = spatial.KDTree(own_points).query(own_queries, k)[1]
        cupy.cuda.runtime.deviceSynchronize()

    return Contender(search, lambda: np.asarray(latest["rows"].get()))


def with_torch(points: Array, queries: Array, k: int) -> Contender:
    """|p|^2 - 2 p.q orders a query's points as their distances do, and a matrix product gives it for many at once."""
    torch = importlib.import_module("torch")
    own_points, own_queries = torch.from_numpy(points).cuda(), torch.from_numpy(queries).cuda()
    queries_at_once = max(1, 2**29 // len(points))  # whose products take 2 GB
    latest: dict[str, Any] = {}

    def search() -> None:
        lengths2 = own_points.square().sum(dim=1)
        latest["rows"] = torch.cat(
            [
                torch.addmm(lengths2, some, own_points.T, alpha=-2).topk(k, dim=1, largest=False).indices
                for some in own_queries.split(queries_at_once)
            ]
        )
        torch.cuda.synchronize()

    return Contender(search, lambda: np.asarray(latest["rows"].cpu().numpy()))


PEERS: dict[str, Callable[[Array, Array, int], Contender]] = {
    "cupy": partial(with_kdtree_of, "cupyx.scipy.spatial"),
    "torch": with_torch,
}


def usable_peers(wanted: list[str]) -> list[str]:
    usable = []
    for peer in wanted:
        if importlib.util.find_spec(peer) is None:
            print(f"skipped: {peer}, which is not installed")
        elif not importlib.import_module(peer).cuda.is_available():
            print(f"skipped: {peer}, which finds no GPU")
        else:
            usable.append(peer)
    return usable


def seconds_of(contender: Contender, repeats: int) -> float:
    """A search that takes over a second is not repeated."""
    first = best_seconds(contender.search, 1)
    return first if first > 1 else min(first, best_seconds(contender.search, repeats))


def share_found(theirs: Array, ours: Array) -> float:
    """Of the exact neighbours of the first queries. Rounding makes brute force by products miss some."""
    sample = 2000
    return float((ours[:sample, :, None] == theirs[:sample, None, :]).any(axis=2).mean())


def generate(folder: Path, case: Case, count: float, seed: int) -> Array:
    file = folder / "generated.npy"
    tool("points-gen", case.shape, max(round(count), case.k), "--dims", case.dims, "--seed", seed, "-o", file)
    return np.ascontiguousarray(np.load(file), np.float32)


def compare_package(pointkit: Pointkit, name: str, points: Array, queries: Array, repeats: int) -> None:
    """The Python package on CuPy's arrays, beside the library's own calls. Both give distances too."""
    if importlib.util.find_spec("pointkit") is None:
        print("skipped: the Python package, which is not installed")
        return
    with ExitStack() as memory:
        direct = pointkit.contender(points, queries, CASES[name].k, memory, with_distances=True)
        direct_seconds = seconds_of(direct, repeats)
        exact = direct.fetch_rows()
    package = with_kdtree_of("pointkit", points, queries, CASES[name].k)
    seconds = seconds_of(package, repeats)
    if not np.array_equal(package.fetch_rows(), exact):
        raise SystemExit(f"{name}: the Python package finds other neighbours than the library")
    print(f"{name}\tpointkit (Python)\t{1000 * seconds:.2f} ms\t{1000 * direct_seconds:.2f} ms from C", flush=True)


def compare_on_gpu(folder: Path, names: list[str], wanted_peers: list[str], count: int, repeats: int) -> None:
    pointkit = Pointkit()
    if pointkit.status == PK_NO_DEVICE:
        print(f"skipped: the GPU's cases ({pointkit.message()})")
        return
    pointkit.check(pointkit.status)
    print("on", pointkit.library.pk_device_name(pointkit.context).decode())
    peers = usable_peers(wanted_peers)
    for name in names:
        case = CASES[name]
        points = generate(folder, case, count * case.points, seed=1)
        queries = generate(folder, case, count * case.queries, seed=2)
        with ExitStack() as memory:
            contender = pointkit.contender(points, queries, case.k, memory, with_distances=False)
            ours = seconds_of(contender, repeats)
            exact = contender.fetch_rows()
        print(f"{name}\tpointkit (GPU)\t{1000 * ours:.2f} ms\t{len(points)} points, {len(queries)} queries", flush=True)
        if "cupy" in peers:
            compare_package(pointkit, name, points, queries, repeats)
        for peer in peers:
            PEERS[peer](points[:1000], queries[:100], case.k).search()  # which compiles and loads its kernels
            contender = PEERS[peer](points, queries, case.k)
            seconds = seconds_of(contender, repeats)
            found = share_found(contender.fetch_rows(), exact)
            verdict = f"{seconds / ours:.1f} times ours\tfinds {found:.2%} of the neighbours"
            print(f"{name}\t{peer}\t{1000 * seconds:.2f} ms\t{verdict}", flush=True)
