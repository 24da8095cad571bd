"""Loads libpointkit, and declares the functions that the package calls. ctypes releases the GIL during each."""

import os
from ctypes import CDLL, POINTER, c_char_p, c_double, c_int32, c_int64, c_void_p
from pathlib import Path
from typing import Any

from . import _structs as structs

library = CDLL(os.environ.get("POINTKIT_LIBRARY") or str(Path(__file__).with_name("libpointkit.so")))

STATUS = c_int32
HANDLE = ARRAY = c_void_p
NEW_HANDLE = POINTER(c_void_p)
POINTS = POINTER(structs.pk_points)
SEARCH = POINTER(structs.pk_search_options)
FLOCK = POINTER(structs.pk_flock_options)


def declare(name: str, result: Any, *arguments: Any) -> None:
    function = getattr(library, name)
    function.restype = result
    function.argtypes = arguments


declare("pk_version", c_char_p)
declare("pk_coordinate_limit", c_double, c_int32, c_int32)
declare("pk_context_create", STATUS, POINTER(structs.pk_context_options), NEW_HANDLE)
declare("pk_context_destroy", None, HANDLE)
declare("pk_message", c_char_p, HANDLE)
declare("pk_device_name", c_char_p, HANDLE)
declare("pk_release_scratch", None, HANDLE)
declare("pk_find_magnitudes", STATUS, HANDLE, POINTS, POINTER(c_double), POINTER(c_double))

declare("pk_tree_build", STATUS, HANDLE, POINTS, c_void_p, NEW_HANDLE)
declare("pk_tree_destroy", None, HANDLE)
declare("pk_tree_export", STATUS, HANDLE, POINTER(structs.pk_tree_image))
declare("pk_tree_nearest_wide", STATUS, HANDLE, POINTS, SEARCH, ARRAY, ARRAY)
declare("pk_tree_count", STATUS, HANDLE, POINTS, SEARCH, ARRAY)
declare("pk_tree_starts", STATUS, HANDLE, POINTS, SEARCH, ARRAY, ARRAY)
declare("pk_tree_within", STATUS, HANDLE, POINTS, SEARCH, ARRAY, ARRAY, ARRAY)
declare("pk_tree_pairs", STATUS, HANDLE, POINTS, SEARCH, ARRAY, c_int32, ARRAY)
declare("pk_tree_figures", STATUS, HANDLE, POINTS, SEARCH, POINTER(structs.pk_figure_options))
declare("pk_tree_groups", STATUS, HANDLE, SEARCH, ARRAY)
declare("pk_find_groups", STATUS, HANDLE, POINTS, SEARCH, POINTER(structs.pk_group_options), ARRAY, ARRAY)

declare("pk_kmeans", STATUS, HANDLE, POINTS, POINTER(structs.pk_kmeans_options), POINTER(structs.pk_kmeans_result))

declare("pk_flock_scatter", STATUS, HANDLE, FLOCK, c_int64, c_int64, ARRAY)
declare("pk_flock_create", STATUS, HANDLE, POINTS, FLOCK, NEW_HANDLE)
declare("pk_flock_step", STATUS, HANDLE, c_int64)
declare("pk_flock_state", STATUS, HANDLE, ARRAY)
declare("pk_flock_measure", STATUS, HANDLE, POINTER(structs.pk_flock_figures))
declare("pk_flock_destroy", None, HANDLE)

declare("pk_reader_open", STATUS, HANDLE, c_char_p, POINTER(structs.pk_read_options), NEW_HANDLE)
declare("pk_reader_read", STATUS, HANDLE, c_int64, POINTS)
declare("pk_reader_note", c_char_p, HANDLE)
declare("pk_reader_close", None, HANDLE)

# A forked child, as of multiprocessing, would wait for ever for OpenMP's threads, which it does not inherit. So they
# are ended first, and each process starts its own when it needs them.
OMP_PAUSE_HARD = 2
os.register_at_fork(before=lambda: library.omp_pause_resource_all(OMP_PAUSE_HARD))
