"""Exact k-d trees, k-means and flocks on a GPU or the CPU: a thin layer over libpointkit."""

from ._context import release_memory
from ._files import read
from ._flock import Flock
from ._kdtree import KDTree
from ._kmeans import KMeans
from ._library import library as _library

__all__ = ["Flock", "KDTree", "KMeans", "read", "release_memory"]
__version__: str = _library.pk_version().decode()
