"""KDTree, with the interface of scipy.spatial.cKDTree."""

import math
import operator
from collections.abc import Sequence
from ctypes import addressof
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._context import Context, Owned, on_device
from ._library import library
from ._places import HOST, Array, Place, place_of
from ._points import DOUBLE, Points, as_points, common_precision
from ._structs import (
    PK_NORMAL_X,
    PK_NORMAL_Y,
    PK_NORMAL_Z,
    pk_figure,
    pk_figure_options,
    pk_group_options,
    pk_search_options,
)

Indices = NDArray[np.int64]


def require_euclidean(p: float) -> None:
    if p != 2:
        raise NotImplementedError(f"pointkit measures Euclidean distances, so p must be 2, not {p}")


def host_doubles(values: object) -> NDArray[np.float64]:
    doubles: NDArray[np.float64] = HOST.packed(HOST.take(values), DOUBLE)
    return doubles


class KDTree:
    """An exact k-d tree of the rows of `data`, which must not change while the tree is in use, unless `copy_data`.

    `boxsize` makes space periodic: one length, or one for each dimension, of which 0 leaves it open.
    `device` is auto, cpu, gpu or gpu:N. SciPy's `leafsize`, `compact_nodes` and `balanced_tree` change no answer, and
    are ignored, as is `workers` below: every call uses all cores.
    """

    def __init__(
        self,
        data: Array,
        *,  # SciPy's second argument is leafsize, which must never be taken for a box
        boxsize: ArrayLike | None = None,
        device: str = "auto",
        copy_data: bool = False,
        leafsize: int = 16,
        compact_nodes: bool = True,
        balanced_tree: bool = True,
    ) -> None:
        points = as_points(data, "data")
        if copy_data:
            with points.place.current():
                points = Points(points.place, points.array * 1, points.precision)
        self._points = points
        self.n = points.count
        self.m = points.dims
        self.leafsize = leafsize
        self.boxsize = None if boxsize is None else np.broadcast_to(host_doubles(boxsize), self.m).copy()
        tree = on_device(device, points.place, self.n * self.m, lambda context: self._build(context, points.precision))
        self._context = tree.context
        self._trees = {points.precision: tree}

    @property
    def device(self) -> str:
        """Where the tree is: cpu or gpu:N."""
        return self._context.name

    @property
    def data(self) -> Array:
        """The points, in the precision that the tree was built in."""
        return self._points.array

    @property
    def mins(self) -> NDArray[np.float64]:
        return host_doubles(HOST.take(self.data).min(axis=0)) if self.n else np.zeros(self.m)

    @property
    def maxes(self) -> NDArray[np.float64]:
        return host_doubles(HOST.take(self.data).max(axis=0)) if self.n else np.zeros(self.m)

    def __getstate__(self) -> dict[str, Any]:
        """Only the points are stored, from the host, so that a pickle opens on any machine. Building is quick."""
        return {"data": HOST.take(self.data), "boxsize": self.boxsize, "leafsize": self.leafsize}

    def __setstate__(self, state: dict[str, Any]) -> None:
        KDTree.__init__(self, **state)

    # ---- Reaching the library ----

    def _build(self, context: Context, precision: str) -> Owned:
        points = self._points.converted(context.reachable(self._points.place), precision)
        points.place.wait()
        return Owned(context, library.pk_tree_build, library.pk_tree_destroy, points.struct, None)

    def _prepare(self, queries: Points) -> tuple[Owned, Points]:
        """A tree and queries of one precision. Rounding the queries would change answers, so the tree is widened."""
        precision = common_precision(self._points, queries)
        with self._context.lock:
            if precision not in self._trees:
                self._trees[precision] = self._build(self._context, precision)
        return self._trees[precision], queries.converted(self._context.reachable(queries.place), precision)

    def _options(self, **fields: object) -> pk_search_options:
        return pk_search_options(period=None if self.boxsize is None else self.boxsize.ctypes.data, **fields)

    def _take_queries(self, x: Array) -> tuple[Points, tuple[int, ...]]:
        """As rows, and the shape that they were arranged in."""
        place = place_of(x)
        array = place.take(x)
        shape = tuple(array.shape)
        if shape[-1:] != (self.m,):
            raise ValueError(f"x must consist of vectors of length {self.m}, but its shape is {shape}")
        with place.current():
            return as_points(array.reshape(-1, self.m), "x"), shape[:-1]

    @staticmethod
    def _hand_back(array: Array, dtype: str, place: Place) -> Array:
        return place.packed(place.take(array), dtype)

    # ---- Nearest neighbours ----

    def _nearest(self, queries: Points, k: int, eps: float, bound: float) -> tuple[Array, Array]:
        tree, own = self._prepare(queries)
        # The library's radius includes its end, and SciPy's bound does not.
        with np.errstate(over="ignore"):
            rounded = np.dtype(own.precision).type(max(bound, 0))
        is_below = math.isinf(bound) or float(rounded) < bound
        radius = rounded if is_below else np.nextafter(rounded, rounded.dtype.type(0))
        options = self._options(k=k, eps=eps, radius=radius)
        distances = own.place.empty((own.count, k), own.precision)
        rows = own.place.empty((own.count, k), "int32")
        own.place.wait()
        tree.call(library.pk_tree_nearest, own.struct, options, own.place.address(rows), own.place.address(distances))
        with own.place.current():
            if bound <= 0:
                distances[...] = math.inf
                rows[...] = self.n
            elif k > self.n or bound < math.inf:
                rows[rows < 0] = self.n
        return self._hand_back(distances, DOUBLE, queries.place), self._hand_back(rows, "int64", queries.place)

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
        is_list = np.ndim(k) > 0
        ranks = [operator.index(rank) for rank in np.ravel(k)]
        if min(ranks, default=0) < 1:
            raise ValueError(f"k must be at least 1, not {k}")
        distances, rows = self._nearest(queries, max(ranks), eps, float(distance_upper_bound))
        with queries.place.current():
            if is_list:
                columns = [rank - 1 for rank in ranks]
                distances, rows = distances[:, columns], rows[:, columns]
            if is_list or ranks != [1]:
                shape = (*shape, distances.shape[1])
            if not shape and queries.place is HOST:
                return distances.item(), rows.item()
            return distances.reshape(shape), rows.reshape(shape)

    # ---- Within a radius ----

    def _count(self, queries: Points, radius: float) -> Array:
        tree, own = self._prepare(queries)
        counts = own.place.empty((own.count,), "int32")
        own.place.wait()
        tree.call(library.pk_tree_count, own.struct, self._options(radius=radius), own.place.address(counts))
        return counts

    def _within(self, queries: Points, radius: float) -> tuple[Indices, NDArray[np.int32], Array]:
        """For each pair, on the host: the query, the point's row and their distance."""
        tree, own = self._prepare(queries)
        options = self._options(radius=radius)
        starts = np.zeros(own.count + 1, np.int64)
        own.place.wait()
        tree.call(library.pk_tree_starts, own.struct, options, starts.ctypes, None)
        rows = np.empty(starts[-1], np.int32)
        distances = np.empty(starts[-1], own.precision)
        tree.call(library.pk_tree_within, own.struct, options, starts.ctypes, rows.ctypes, distances.ctypes)
        return np.repeat(np.arange(own.count), np.diff(starts)), rows, distances

    def _pairs(self, queries: Points, radii: NDArray[np.float64]) -> tuple[Indices, Indices]:
        """Of a query and a row, in rising order. There is one radius, or one for each query."""
        if radii.ndim == 0:
            owners, rows, _ = self._within(queries, float(radii))
            keys = [owners * self.n + rows]
        else:
            # The library takes one radius a call. Queries whose radii are within 19% share one, and drop the excess.
            if not np.all(radii >= 0):
                raise ValueError("a radius must be a number, at least 0")
            host = HOST.take(queries.array)
            with np.errstate(divide="ignore"):
                bands = np.floor(4 * np.log2(radii))
            keys = [np.empty(0, np.int64)]
            for band in np.unique(bands):
                members = np.flatnonzero(bands == band)
                some = Points(HOST, host[members], queries.precision)
                owners, rows, distances = self._within(some, radii[members].max())
                owners = members[owners]
                keys.append((owners * self.n + rows)[distances <= radii[owners].astype(distances.dtype)])
        return np.divmod(np.sort(np.concatenate(keys)), max(self.n, 1))

    def _lists(self, queries: Points, radii: NDArray[np.float64]) -> list[list[int]]:
        owners, rows = self._pairs(queries, radii)
        starts = np.searchsorted(owners, np.arange(queries.count + 1))
        all_rows: list[int] = rows.tolist()
        return [all_rows[start:end] for start, end in pairwise(starts.tolist())]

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
            if radii.ndim:
                counts = np.bincount(self._pairs(queries, radii)[0], minlength=queries.count)
            else:
                counts = self._count(queries, float(radii))
            return self._hand_back(counts, "int64", queries.place).reshape(shape)[()]
        return np.fromiter(self._lists(queries, radii), object, queries.count).reshape(shape)[()]

    def _points_of(self, other: "KDTree") -> Points:
        if not isinstance(other, KDTree):
            raise TypeError(f"other must be a pointkit.KDTree, not {type(other).__name__}")
        if other.m != self.m:
            raise ValueError(f"the trees have {self.m} and {other.m} dimensions")
        return other._points

    def query_ball_tree(self, other: "KDTree", r: float, p: float = 2, eps: float = 0) -> list[list[int]]:
        """For each of this tree's points, the other's rows at distance r or less."""
        require_euclidean(p)
        self._points_of(other)
        if not np.array_equal(np.asarray(self.boxsize), np.asarray(other.boxsize)):
            other = KDTree(other.data, boxsize=self.boxsize, device=other.device)  # this tree's box counts
        return other._lists(self._points, host_doubles(float(r)))

    def query_pairs(self, r: float, p: float = 2, eps: float = 0, output_type: str = "set") -> Any:
        """All pairs of rows i < j at distance r or less: a set of tuples, or for "ndarray" an array in rising order."""
        require_euclidean(p)
        if output_type not in ("set", "ndarray"):
            raise ValueError(f"output_type must be set or ndarray, not {output_type!r}")
        first, second = self._pairs(self._points, host_doubles(float(r)))
        is_ordered = first < second
        first, second = first[is_ordered], second[is_ordered]
        if output_type == "set":
            return set(zip(first.tolist(), second.tolist(), strict=True))
        return self._points.place.take(np.column_stack([first, second]))

    def count_neighbors(
        self, other: "KDTree", r: ArrayLike, p: float = 2, weights: None = None, cumulative: bool = True
    ) -> Any:
        """How many pairs of a point of each tree lie at distance r or less, for one radius or several.

        Unless `cumulative`, the radii must rise, and each count leaves out the pairs of the one before.
        """
        require_euclidean(p)
        if weights is not None:
            raise NotImplementedError("pointkit counts pairs without weights")
        radii = host_doubles(r)
        if radii.ndim > 1 or not (cumulative or np.all(np.diff(radii.ravel()) >= 0)):
            raise ValueError("r must be a number or a list of them, which must rise unless the counts are cumulative")
        tree, own = self._prepare(self._points_of(other))
        counts = np.zeros(radii.size, np.int64)
        own.place.wait()
        if radii.size:
            tree.call(library.pk_tree_pairs, own.struct, self._options(), radii.ctypes, radii.size, counts.ctypes)
        if radii.ndim == 0:
            return counts.item()
        return counts if cumulative else np.diff(counts, prepend=0)

    # ---- Beyond SciPy ----

    def groups(self, r: float, min_points: int = 1, min_size: int = 1) -> Array:
        """A label for each point, by friends of friends at distance r or less. Labels go by first appearance.

        With `min_points` it is DBSCAN. Its noise, and groups of under `min_size` points, are labelled -1.
        """
        _, own = self._prepare(self._points)
        rules = pk_group_options(min_points=min_points, min_size=min_size)
        labels = own.place.empty((self.n,), "int32")
        own.place.wait()
        arguments = own.struct, self._options(radius=r), rules, own.place.address(labels), None
        self._context.call(library.pk_find_groups, self._context.handle, *arguments)
        return self._hand_back(labels, "int64", self._points.place)

    def normals(self, k: int | None = None, r: float = math.inf, viewpoint: ArrayLike | None = None) -> Array:
        """Each 3-D point's unit normal, from itself and its neighbours: the k nearest, those within r, or both.

        Without either, k is 16. A normal faces the `viewpoint`, or else up. Points on a line get NaN.
        """
        tree, own = self._prepare(self._points)
        normals = own.place.empty((3, self.n), DOUBLE)
        kinds = PK_NORMAL_X, PK_NORMAL_Y, PK_NORMAL_Z
        figures = (pk_figure * 3)(
            *(pk_figure(kind=kind, results=own.place.address(normals[axis])) for axis, kind in enumerate(kinds))
        )
        position = None if viewpoint is None else host_doubles(viewpoint).reshape(3)
        wanted = pk_figure_options(
            figures=addressof(figures),
            figure_count=len(figures),
            points=own.struct,
            within=k is None and r < math.inf,
            viewpoint=None if position is None else position.ctypes.data,
        )
        options = self._options(k=16 if k is None else k, radius=r, self_from=0)
        own.place.wait()
        tree.call(library.pk_tree_figures, own.struct, options, wanted)
        return self._hand_back(normals.T, DOUBLE, self._points.place)
