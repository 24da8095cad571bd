"""KMeans, with the interface of sklearn.cluster.KMeans. It does not need scikit-learn."""

import importlib
import inspect
import sys
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._context import Context, on_device
from ._kdtree import KDTree
from ._library import library
from ._places import HOST, Array
from ._points import DOUBLE, Points, as_points, widened_if_needed
from ._structs import (
    PK_INIT_BREATHING,
    PK_INIT_FIRST,
    PK_INIT_GIVEN,
    PK_INIT_PLUS_PLUS,
    PK_INIT_RANDOM,
    pk_kmeans_options,
    pk_kmeans_result,
)

STARTS = {
    "breathing": PK_INIT_BREATHING,
    "k-means++": PK_INIT_PLUS_PLUS,
    "random": PK_INIT_RANDOM,
    "first": PK_INIT_FIRST,
}


@dataclass(frozen=True)
class Clustering:
    labels: Array
    centres: Array
    empty_clusters: int
    error: float
    iterations: int


def cluster(context: Context, given: Points, sample_weight: Array, options: pk_kmeans_options) -> Clustering:
    """The arrays come back where the points were."""
    points = given.converted(context.reachable(given.place), given.precision)
    place = points.place
    if sample_weight is not None:
        weights = place.packed(place.take(sample_weight), DOUBLE)
        if weights.ndim == 0:
            weights = place.take(np.full(points.count, float(weights)))
        if tuple(weights.shape) != (points.count,):
            raise ValueError(f"there are {points.count} points, but sample_weight has the shape {tuple(weights.shape)}")
        options.weights = place.address(weights)
    labels = place.empty((points.count,), "int32")
    centres = np.empty((options.k, points.dims), points.precision)
    sizes = np.empty(options.k, np.int64)
    result = pk_kmeans_result(labels=place.address(labels), centres=centres.ctypes.data, sizes=sizes.ctypes.data)
    place.wait()
    context.call(library.pk_kmeans, context.handle, points.struct, options, result)
    empty_clusters = int(np.sum(sizes == 0))
    return Clustering(
        given.place.take(labels), given.place.take(centres), empty_clusters, result.sse, result.iterations
    )


def packed_centres(centres: Array, points: Points) -> Points:
    """On the host, and in the points' precision."""
    given = as_points(HOST.take(centres), "the centres")
    if given.dims != points.dims:
        raise ValueError(f"X has {points.dims} features, but the centres have {given.dims}")
    return Points(HOST, HOST.packed(given.array, points.precision), points.precision)


def column_names(table: object) -> list[str] | None:
    """Of a data frame."""
    names = list(getattr(table, "columns", []))
    return names if names and all(isinstance(name, str) for name in names) else None


class KMeans:
    """k-means, with the results of the command `kmeans` on every device.

    `init` is breathing, k-means++, random, first, or an array of centres. `n_init` runs are made, and the best wins.
    `tol` is relative to the mean variance of the columns, as in scikit-learn; None leaves it to the library.
    `random_state` None is seed 0. `device` is auto, cpu, gpu or gpu:N. `verbose`, `copy_x` and `algorithm` change no
    answer, and are ignored.
    """

    cluster_centers_: Array
    labels_: Array
    inertia_: float
    n_iter_: int
    n_features_in_: int

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str | Array = "breathing",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float | None = None,
        random_state: int | np.random.RandomState | None = None,
        device: str = "auto",
        verbose: int = 0,
        copy_x: bool = True,
        algorithm: str = "lloyd",
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.device = device
        self.verbose = verbose
        self.copy_x = copy_x
        self.algorithm = algorithm

    # ---- What scikit-learn asks of an estimator ----

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> "KMeans":
        if unknown := params.keys() - self.get_params().keys():
            raise ValueError(f"KMeans has no parameter {', '.join(sorted(unknown))}")
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        given = {name: repr(value) for name, value in self.get_params().items()}
        changed = (f"{name}={text}" for name, text in given.items() if text != repr(defaults[name].default))
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        """Only scikit-learn calls this, so it is there to import."""
        utils = importlib.import_module("sklearn.utils")
        transforms = utils.TransformerTags(preserves_dtype=["float64", "float32"])
        return utils.Tags("clusterer", utils.TargetTags(required=False), transforms)

    # ---- Fitting ----

    def _options(self, points: Points) -> pk_kmeans_options:
        if not 1 <= self.n_clusters <= points.count:
            raise ValueError(f"n_clusters must be from 1 to the {points.count} samples, not {self.n_clusters}")
        if self.n_init != "auto" and int(self.n_init) < 1:
            raise ValueError(f"n_init must be auto, or at least 1, not {self.n_init}")
        seed = self.random_state or 0
        options = pk_kmeans_options(
            k=self.n_clusters,
            restarts=0 if self.n_init == "auto" else self.n_init,
            max_iterations=self.max_iter,
            seed=seed.randint(2**32) if isinstance(seed, np.random.RandomState) else seed,
        )
        if self.tol is not None:
            if not self.tol >= 0:
                raise ValueError(f"tol must be at least 0, not {self.tol}")
            # On the host, so that it rounds alike for all devices. The library's limit is for the mean centre.
            variance = HOST.take(points.array).var(axis=0, dtype=DOUBLE).mean() if self.tol else 0
            options.tolerance = self.tol * variance / self.n_clusters
        return options

    def _cluster(self, points: Points, sample_weight: Array, options: pk_kmeans_options) -> Clustering:
        values = points.count * points.dims
        return on_device(
            self.device, points.place, values, lambda context: cluster(context, points, sample_weight, options)
        )

    def fit(self, X: Array, y: object = None, sample_weight: Array = None) -> "KMeans":
        """Sets `cluster_centers_`, `labels_`, `inertia_` and `n_iter_`."""
        points = widened_if_needed(as_points(X, "X"), self.device)
        options = self._options(points)
        if callable(self.init) or (isinstance(self.init, str) and self.init not in STARTS):
            raise ValueError(f"init must be {', '.join(STARTS)} or an array, not {self.init!r}")
        if isinstance(self.init, str):
            options.init = STARTS[self.init]
        else:
            centres = packed_centres(self.init, points)
            if centres.count != self.n_clusters:
                raise ValueError(f"init has {centres.count} centres, but n_clusters is {self.n_clusters}")
            options.init = PK_INIT_GIVEN
            options.centres = centres.struct.data
        found = self._cluster(points, sample_weight, options)
        if found.empty_clusters:
            warnings.warn(f"{found.empty_clusters} clusters are empty; are there enough distinct points?", stacklevel=2)
        self.cluster_centers_ = found.centres
        self.labels_ = found.labels
        self.inertia_ = found.error
        self.n_iter_ = found.iterations
        self.n_features_in_ = points.dims
        vars(self).pop("feature_names_in_", None)
        if names := column_names(X):
            self.feature_names_in_ = np.array(names, object)
        return self

    def fit_predict(self, X: Array, y: object = None, sample_weight: Array = None) -> Array:
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Array, y: object = None, sample_weight: Array = None) -> Array:
        return self.fit(X, sample_weight=sample_weight).transform(X)

    # ---- Using the centres ----

    def _beside_centres(self, X: Array) -> tuple[Points, Points]:
        if not hasattr(self, "cluster_centers_"):
            exceptions = sys.modules.get("sklearn.exceptions")  # only a script that has imported it can catch its own
            raise (exceptions.NotFittedError if exceptions else ValueError)(
                "this KMeans is not fitted yet; call fit() first"
            )
        fitted_names = list(getattr(self, "feature_names_in_", []))
        names = column_names(X)
        if names and fitted_names and names != fitted_names:
            raise ValueError(f"X has the columns {names}, but the centres have {fitted_names}")
        points = as_points(X, "X")
        if as_points(self.cluster_centers_, "the centres").precision == DOUBLE:
            points = points.converted(points.place, DOUBLE)  # neither is ever rounded
        return points, packed_centres(self.cluster_centers_, points)

    def _label(self, X: Array, sample_weight: Array) -> Clustering:
        points, centres = self._beside_centres(X)
        options = pk_kmeans_options(k=centres.count, init=PK_INIT_GIVEN, max_iterations=0, centres=centres.struct.data)
        return self._cluster(points, sample_weight, options)

    def predict(self, X: Array) -> Array:
        """The nearest centre of each point, ties to the lower."""
        return self._label(X, None).labels

    def score(self, X: Array, y: object = None, sample_weight: Array = None) -> float:
        """The weighted sum of squared distances to the nearest centres, negated."""
        return -self._label(X, sample_weight).error

    def transform(self, X: Array) -> Array:
        """Each point's distance from every centre. They are worked out on the CPU."""
        points, centres = self._beside_centres(X)
        ranks = range(1, centres.count + 1)
        by_rank, labels = KDTree(centres.array, device="cpu").query(HOST.take(points.array), ranks)
        distances = np.empty(by_rank.shape, points.precision)
        np.put_along_axis(distances, labels, by_rank, axis=1)
        return points.place.take(distances)

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Of the columns of transform()."""
        return np.array([f"kmeans{label}" for label in range(len(self.cluster_centers_))], object)
