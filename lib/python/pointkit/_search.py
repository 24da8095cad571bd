"""The library's calls on a tree, with the arrays that each needs. _kdtree.py gives them SciPy's shapes."""

import math
from collections.abc import Iterator
from ctypes import addressof, c_int32
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from . import _structs as structs
from ._context import Context, Owned, on_device
from ._library import library
from ._places import HOST, Array
from ._points import DOUBLE, SINGLE, Points, view_of

Indices = NDArray[np.int64]
Doubles = NDArray[np.float64]

BANDS_PER_DOUBLING = 4  # of the radius
QUERIES_AT_ONCE = 1024  # of a band, which limits the pairs that are held


def build(context: Context, given: Points, precision: str) -> Owned:
    points = given.converted(context.reachable(given.place), precision)
    points.place.wait()
    return Owned(context, library.pk_tree_build, library.pk_tree_destroy, points.struct, None)


def largest_below(bound: float, precision: str) -> float:
    with np.errstate(over="ignore"):
        rounded = np.dtype(precision).type(bound)
    return float(rounded if float(rounded) < bound else np.nextafter(rounded, rounded.dtype.type(0)))


class Searcher:
    """Answers lie where the tree can write them. Nothing here depends on the caller's array once the tree is built."""

    def __init__(self, points: Points, period: Doubles | None, device: str) -> None:
        self.count = points.count
        self.dims = points.dims
        self.precision = points.precision
        self.place = points.place
        self.period = period
        values = self.count * self.dims
        tree = on_device(device, self.place, values, lambda context: build(context, points, self.precision))
        self.context = tree.context
        self.trees = {self.precision: tree}
        if self.place is not HOST:  # a copy on the card costs far less than fetching them back by way of the host
            with self.place.current():
                self.points = Points(self.place, points.array * 1, self.precision)

    @cached_property
    def points(self) -> Points:
        """From the tree's own copy."""
        array = np.empty((self.count, self.dims), self.precision)
        if self.count:
            image = structs.pk_tree_image()
            self.trees[self.precision].call(library.pk_tree_export, image)
            array[np.asarray((c_int32 * self.count).from_address(image.rows))] = view_of(image.points)
        array.flags.writeable = False
        return Points(HOST, array, self.precision)

    def prepare(self, queries: Points) -> tuple[Owned, Points]:
        """A tree and queries of one precision. Rounding the queries would change answers, so the tree is widened."""
        precision = SINGLE if self.precision == queries.precision == SINGLE else DOUBLE
        if precision not in self.trees:
            self.trees.setdefault(precision, build(self.context, self.points, precision))
        return self.trees[precision], queries.converted(self.context.reachable(queries.place), precision)

    def options(self, **fields: object) -> structs.pk_search_options:
        return structs.pk_search_options(period=None if self.period is None else self.period.ctypes.data, **fields)

    def nearest(self, queries: Points, k: int, eps: float, bound: float) -> tuple[Array, Array]:
        """Distances and rows of points strictly closer than the bound. A missing one has the count for its row."""
        tree, own = self.prepare(queries)
        radius = bound if bound == math.inf else largest_below(max(bound, 0), own.precision)
        options = self.options(k=k, eps=eps, radius=radius)
        distances = own.place.empty((own.count, k), DOUBLE)
        rows = own.place.empty((own.count, k), "int64")
        own.place.wait()
        answers = own.place.address(rows), own.place.address(distances)
        tree.call(library.pk_tree_nearest_wide, own.struct, options, *answers)
        with own.place.current():
            if bound <= 0:
                distances[...] = math.inf
                rows[...] = self.count
            elif k > self.count or bound < math.inf:
                rows[rows < 0] = self.count
        return distances, rows

    def count_within(self, queries: Points, radius: float) -> Array:
        tree, own = self.prepare(queries)
        counts = own.place.empty((own.count,), "int32")
        own.place.wait()
        tree.call(library.pk_tree_count, own.struct, self.options(radius=radius), own.place.address(counts))
        return counts

    def within(self, queries: Points, radius: float) -> tuple[Indices, NDArray[np.int32], Array]:
        """On the host: the length of each query's list, and the rows and distances of them all."""
        tree, own = self.prepare(queries)
        points = own.struct
        options = self.options(radius=radius)
        starts = np.zeros(own.count + 1, np.int64)
        own.place.wait()
        tree.call(library.pk_tree_starts, points, options, starts.ctypes, None)
        rows = np.empty(starts[-1], np.int32)
        distances = np.empty(starts[-1], own.precision)
        tree.call(library.pk_tree_within, points, options, starts.ctypes, rows.ctypes, distances.ctypes)
        return starts[1:] - starts[:-1], rows, distances

    def within_own_radii(self, queries: Points, radii: Doubles) -> Iterator[tuple[Indices, Indices, NDArray[np.int32]]]:
        """Gives some queries at a time: their numbers, the lengths of their lists, and the rows of those.

        The library takes one radius a call. So queries of similar radii share the largest, and drop the excess.
        """
        if not np.all(radii >= 0):
            raise ValueError("a radius must be a number, at least 0")
        host = HOST.take(queries.array)
        with np.errstate(divide="ignore"):
            bands = np.floor(BANDS_PER_DOUBLING * np.log2(radii))
        for band in np.unique(bands):
            members = np.flatnonzero(bands == band)
            for some in np.split(members, range(QUERIES_AT_ONCE, len(members), QUERIES_AT_ONCE)):
                lengths, rows, distances = self.within(Points(HOST, host[some], queries.precision), radii[some].max())
                owners = np.repeat(np.arange(len(some)), lengths)
                is_kept = distances <= radii[some].astype(distances.dtype)[owners]
                yield some, np.bincount(owners[is_kept], minlength=len(some)), rows[is_kept]

    def count_pairs(self, queries: Points, radii: Doubles) -> Indices:
        tree, own = self.prepare(queries)
        counts = np.zeros(radii.size, np.int64)
        own.place.wait()
        if radii.size:
            tree.call(library.pk_tree_pairs, own.struct, self.options(), radii.ctypes, radii.size, counts.ctypes)
        return counts

    def groups(self, radius: float, min_points: int, min_size: int) -> Array:
        place = self.context.reachable(self.place)
        labels = place.empty((self.count,), "int32")
        options = self.options(radius=radius)
        if min_points == min_size == 1:
            place.wait()
            self.trees[self.precision].call(library.pk_tree_groups, options, place.address(labels))
            return labels
        points = self.points.converted(place, self.precision)
        rules = structs.pk_group_options(min_points=min_points, min_size=min_size)
        place.wait()
        arguments = points.struct, options, rules, place.address(labels), None
        self.context.call(library.pk_find_groups, self.context.handle, *arguments)
        return labels

    def normals(self, k: int | None, radius: float, viewpoint: Doubles | None) -> Array:
        """Of all points within the radius, if k is None."""
        tree, own = self.prepare(self.points)
        normals = own.place.empty((3, self.count), DOUBLE)
        figures = (structs.pk_figure * 3)()
        for axis, kind in enumerate([structs.PK_NORMAL_X, structs.PK_NORMAL_Y, structs.PK_NORMAL_Z]):
            figures[axis] = structs.pk_figure(kind=kind, results=own.place.address(normals[axis]))
        wanted = structs.pk_figure_options(
            figures=addressof(figures),
            figure_count=len(figures),
            points=own.struct,
            within=k is None,
            viewpoint=None if viewpoint is None else viewpoint.ctypes.data,
        )
        options = self.options(k=1 if k is None else k, radius=radius, self_from=0)
        own.place.wait()
        tree.call(library.pk_tree_figures, own.struct, options, wanted)
        return normals.T
