"""KDTree, with the interface of scipy.spatial.cKDTree."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._places import HOST, Array, Place, place_of
from ._points import DOUBLE, Points, as_points, widened_if_needed
from ._search import Doubles, Indices, Searcher

USUAL_NORMAL_NEIGHBOURS = 16


def require_euclidean(p: float) -> None:
    if p != 2:
        raise NotImplementedError(f"pointkit measures Euclidean distances, so p must be 2, not {p}")


def host_doubles(values: object) -> Doubles:
    doubles: Doubles = HOST.packed(HOST.take(values), DOUBLE)
    return doubles


def hand_back(array: Array, dtype: str, place: Place) -> Array:
    return place.packed(place.take(array), dtype)


def sorted_lists(lengths: Indices, rows: Array) -> list[list[int]]:
    all_rows = rows.tolist()
    return [sorted(all_rows[start:end]) for start, end in pairwise(accumulate(lengths.tolist(), initial=0))]


class KDTree:
    """An exact k-d tree of the rows of `data`. It has its own copy of them.

    `boxsize` makes space periodic: one length, or one for each dimension, of which 0 leaves it open.
    `device` is auto, cpu, gpu or gpu:N. SciPy's other arguments change no answer and are ignored, as is `workers`
    below: every call uses all cores.
    """

    def __init__(
        self,
        data: Array,
        *,  # SciPy's second argument is leafsize, which must never be taken for a box
        boxsize: ArrayLike | None = None,
        device: str = "auto",
        leafsize: int = 16,
        compact_nodes: bool = True,
        copy_data: bool = False,
        balanced_tree: bool = True,
    ) -> None:
        points = widened_if_needed(as_points(data, "data"), device)
        self.n = points.count
        self.m = points.dims
        self.leafsize = leafsize
        self.boxsize = None if boxsize is None else np.broadcast_to(host_doubles(boxsize), self.m).copy()
        self._searcher = Searcher(points, self.boxsize, device)

    @property
    def device(self) -> str:
        """Where the tree is: cpu or gpu:N."""
        return self._searcher.context.name

    @property
    def data(self) -> Array:
        """The points, in the precision that the tree was built in."""
        return self._searcher.points.array

    @cached_property
    def mins(self) -> Doubles:
        return host_doubles(HOST.take(self.data).min(axis=0)) if self.n else np.zeros(self.m)

    @cached_property
    def maxes(self) -> Doubles:
        return host_doubles(HOST.take(self.data).max(axis=0)) if self.n else np.zeros(self.m)

    def __getstate__(self) -> tuple[Array, dict[str, Any]]:
        """The points are stored from the host, and not the tree, so that a pickle opens on any machine."""
        return HOST.take(self.data), {name: value for name, value in vars(self).items() if name != "_searcher"}

    def __setstate__(self, state: tuple[Array, dict[str, Any]]) -> None:
        data, attributes = state
        vars(self).update(attributes)
        self._searcher = Searcher(as_points(data, "data"), self.boxsize, "auto")

    def _take_queries(self, x: Array) -> tuple[Points, tuple[int, ...]]:
        """As rows, and the shape that they were arranged in."""
        place = place_of(x)
        array = place.take(x)
        shape = tuple(array.shape) or (1,)
        if shape[-1] != self.m:
            raise ValueError(f"x must consist of vectors of length {self.m}, but its shape is {tuple(array.shape)}")
        with place.current():
            return as_points(array.reshape(-1, self.m), "x"), shape[:-1]

    def _check_other(self, other: "KDTree") -> None:
        if not isinstance(other, KDTree):
            raise TypeError(f"other must be a pointkit.KDTree, not {type(other).__name__}")
        if other.m != self.m:
            raise ValueError(f"the trees have {self.m} and {other.m} dimensions")

    def query(
        self,
        x: Array,
        k: int | Sequence[int] = 1,
        eps: float = 0,
        p: float = 2,
        distance_upper_bound: float = math.inf,
        workers: int = 1,
    ) -> tuple[Any, Any]:
        """The distances and rows of each query's k nearest points, or of those whose ranks from 1 are listed in k.

        Equal distances are ordered by row. A missing neighbour is row `n`, at distance `inf`. Only points strictly
        closer than `distance_upper_bound` count. For k = 1 the last axis is dropped.
        """
        require_euclidean(p)
        queries, shape = self._take_queries(x)
        wanted = np.asarray(k)
        ranks = [int(rank) for rank in wanted.flat]
        if min(ranks, default=0) < 1 or ranks != wanted.ravel().tolist():
            raise ValueError(f"k must be a whole number, at least 1, not {k}")
        distances, rows = self._searcher.nearest(queries, max(ranks), eps, float(distance_upper_bound))
        distances = hand_back(distances, DOUBLE, queries.place)
        rows = hand_back(rows, "int64", queries.place)
        with queries.place.current():
            if wanted.ndim:
                columns = [rank - 1 for rank in ranks]
                distances = distances[:, columns]
                rows = rows[:, columns]
            if wanted.ndim or ranks != [1]:
                shape = (*shape, distances.shape[1])
            if not shape and queries.place is HOST:
                return distances.item(), rows.item()
            return distances.reshape(shape), rows.reshape(shape)

    def _count(self, queries: Points, radii: Doubles) -> Array:
        if radii.ndim == 0:
            return self._searcher.count_within(queries, float(radii))
        counts = np.empty(queries.count, np.int64)
        for some, lengths, _ in self._searcher.within_own_radii(queries, radii):
            counts[some] = lengths
        return counts

    def _list(self, queries: Points, radii: Doubles) -> Array:
        if radii.ndim == 0:
            lengths, rows, _ = self._searcher.within(queries, float(radii))
            return np.fromiter(sorted_lists(lengths, rows), object, queries.count)
        lists = np.empty(queries.count, object)
        for some, lengths, rows in self._searcher.within_own_radii(queries, radii):
            lists[some] = np.fromiter(sorted_lists(lengths, rows), object, len(some))
        return lists

    def query_ball_point(
        self,
        x: Array,
        r: ArrayLike,
        p: float = 2,
        eps: float = 0,
        workers: int = 1,
        return_sorted: bool | None = None,
        return_length: bool = False,
    ) -> Any:
        """The rows at distance r or less of each query, in rising order: a list, or an object array of lists.

        r may differ from query to query. With `return_length`, only their numbers. The answers are always exact.
        """
        require_euclidean(p)
        queries, shape = self._take_queries(x)
        radii = host_doubles(r)
        if radii.ndim:
            radii = np.broadcast_to(radii, shape).ravel()
        if return_length:
            return hand_back(self._count(queries, radii), "int64", queries.place).reshape(shape)[()]
        return self._list(queries, radii).reshape(shape)[()]

    def query_ball_tree(self, other: "KDTree", r: float, p: float = 2, eps: float = 0) -> list[list[int]]:
        """For each of this tree's points, the other's rows at distance r or less."""
        require_euclidean(p)
        self._check_other(other)
        if not np.array_equal(np.asarray(self.boxsize), np.asarray(other.boxsize)):
            other = KDTree(other.data, boxsize=self.boxsize, device=other.device)  # this tree's box counts
        lengths, rows, _ = other._searcher.within(self._searcher.points, r)
        return sorted_lists(lengths, rows)

    def query_pairs(self, r: float, p: float = 2, eps: float = 0, output_type: str = "set") -> Any:
        """All pairs of rows i < j at distance r or less: a set of tuples, or for "ndarray" an array."""
        require_euclidean(p)
        if output_type not in ("set", "ndarray"):
            raise ValueError(f"output_type must be set or ndarray, not {output_type!r}")
        lengths, second, _ = self._searcher.within(self._searcher.points, r)
        first = np.repeat(np.arange(self.n, dtype=np.int32), lengths)
        is_ordered = first < second
        first = first[is_ordered]
        second = second[is_ordered]
        if output_type == "set":
            return set(zip(first.tolist(), second.tolist(), strict=True))
        return hand_back(np.column_stack([first, second]), "int64", self._searcher.place)

    def count_neighbors(
        self, other: "KDTree", r: ArrayLike, p: float = 2, weights: None = None, cumulative: bool = True
    ) -> Any:
        """How many pairs of a point of each tree lie at distance r or less, for one radius or several.

        Unless `cumulative`, the radii must rise, and each count leaves out the pairs of the one before.
        """
        require_euclidean(p)
        self._check_other(other)
        if weights is not None:
            raise NotImplementedError("pointkit counts pairs without weights")
        radii = host_doubles(r)
        if radii.ndim > 1 or not (cumulative or np.all(np.diff(radii.ravel()) >= 0)):
            raise ValueError("r must be a number or a list of them, which must rise unless the counts are cumulative")
        counts = self._searcher.count_pairs(other._searcher.points, radii)
        if radii.ndim == 0:
            return counts.item()
        return counts if cumulative else np.diff(counts, prepend=0)

    # ---- Beyond SciPy ----

    def groups(self, r: float, min_points: int = 1, min_size: int = 1) -> Array:
        """A label for each point, by friends of friends at distance r or less. Labels go by first appearance.

        With `min_points` it is DBSCAN. Its noise, and groups of under `min_size` points, are labelled -1.
        """
        return hand_back(self._searcher.groups(r, min_points, min_size), "int64", self._searcher.place)

    def normals(self, k: int | None = None, r: float = math.inf, viewpoint: ArrayLike | None = None) -> Array:
        """Each 3-D point's unit normal, from itself and its neighbours: the k nearest, those within r, or both.

        Without either, k is 16. A normal faces the `viewpoint`, or else up. Points on a line get NaN.
        """
        if k is None and r == math.inf:
            k = USUAL_NORMAL_NEIGHBOURS
        position = None if viewpoint is None else host_doubles(viewpoint).reshape(3)
        return hand_back(self._searcher.normals(k, r, position), DOUBLE, self._searcher.place)
