"""The structs of pointkit.h. One that begins with its size may stop after any field, and the rest keep their defaults.

A test compiles each class's layout and defaults against the header.
"""

import math
from ctypes import Structure, c_char_p, c_double, c_int32, c_int64, c_size_t, c_uint64, c_void_p, sizeof
from typing import Any, ClassVar

PK_CPU, PK_GPU = 0, 1
PK_FLOAT, PK_DOUBLE = 0, 1
PK_INIT_BREATHING, PK_INIT_PLUS_PLUS, PK_INIT_RANDOM, PK_INIT_FIRST, PK_INIT_GIVEN = range(5)
PK_NORMAL_X, PK_NORMAL_Y, PK_NORMAL_Z = 10, 11, 12
PK_MEASURE_NEIGHBOURS, PK_MEASURE_MILLING, PK_MEASURE_GROUPS, PK_MEASURE_NEAREST = 1, 2, 4, 8
PK_WRAP, PK_PERIODIC, PK_REFLECT = range(3)
PK_BOIDS, PK_VICSEK = range(2)
PK_FIND_HEADER, PK_HEADER, PK_NO_HEADER = range(3)
PK_USUAL_COMMENTS, PK_NO_COMMENTS = 0, -1


class Struct(Structure):
    """Starts from its PK_..._INIT value. An integer that does not fit is refused, where ctypes would wrap it round."""

    defaults: ClassVar[dict[str, Any]] = {}

    def __init__(self, **values: Any) -> None:
        size = {"size": sizeof(self)} if hasattr(self, "size") else {}
        super().__init__(**size | self.defaults | values)
        for name, value in values.items():
            stored = getattr(self, name)
            if isinstance(stored, int) and stored != value:
                raise ValueError(f"{name} cannot be {value}")


class pk_context_options(Struct):
    _fields_ = [("size", c_size_t), ("device", c_int32), ("gpu", c_int32)]


class pk_points(Struct):
    _fields_ = [("data", c_void_p), ("count", c_int64), ("dims", c_int32), ("type", c_int32), ("stride", c_size_t)]


class pk_tree_image(Struct):
    _fields_ = [
        ("size", c_size_t),
        ("layout", c_int32),
        ("split", c_int32),
        ("leaf", c_int32),
        ("points", pk_points),
        ("rows", c_void_p),
    ]


class pk_search_options(Struct):
    _fields_ = [
        ("size", c_size_t),
        ("k", c_int32),
        ("self_from", c_int64),
        ("radius", c_double),
        ("eps", c_double),
        ("period", c_void_p),
    ]
    defaults = {"k": 1, "self_from": -1, "radius": math.inf}


class pk_figure(Struct):
    _fields_ = [("kind", c_int32), ("values", c_void_p), ("results", c_void_p)]


class pk_figure_options(Struct):
    _fields_ = [
        ("size", c_size_t),
        ("figures", c_void_p),
        ("figure_count", c_int32),
        ("points", pk_points),
        ("within", c_int32),
        ("viewpoint", c_void_p),
    ]
    defaults = {"points": pk_points(dims=3)}


class pk_group_options(Struct):
    _fields_ = [("size", c_size_t), ("min_points", c_int32), ("min_size", c_int32)]
    defaults = {"min_points": 1, "min_size": 1}


class pk_kmeans_options(Struct):
    _fields_ = [
        ("size", c_size_t),
        ("k", c_int32),
        ("init", c_int32),
        ("seed", c_uint64),
        ("restarts", c_int32),
        ("max_iterations", c_int32),
        ("tolerance", c_double),
        ("update", c_int32),
        ("cosine", c_int32),
        ("standardize", c_int32),
        ("silhouette", c_int32),
        ("weights", c_void_p),
        ("scales", c_void_p),
        ("centres", c_void_p),
    ]
    defaults = {"k": 3, "max_iterations": 300, "tolerance": -1}


class pk_kmeans_result(Struct):
    _fields_ = [
        ("size", c_size_t),
        ("labels", c_void_p),
        ("centres", c_void_p),
        ("sizes", c_void_p),
        ("scales", c_void_p),
        ("sse", c_double),
        ("iterations", c_int32),
        ("converged", c_int32),
    ]


class pk_rule(Struct):
    _fields_ = [("radius", c_double), ("weight", c_double)]


class pk_flock_options(Struct):
    _fields_ = [
        ("size", c_size_t),
        ("extent", c_double),
        ("cohesion", pk_rule),
        ("separation", pk_rule),
        ("alignment", pk_rule),
        ("max_speed", c_double),
        ("dt", c_double),
        ("dims", c_int32),
        ("relative", c_int32),
        ("boundary", c_int32),
        ("method", c_int32),
        ("block", c_int32),
        ("fov", c_double),
        ("noise", c_double),
        ("seed", c_uint64),
        ("first_step", c_int64),
        ("faces", c_void_p),
        ("model", c_int32),
        ("speed", c_double),
        ("radius", c_double),
    ]
    defaults = {
        "extent": 100,
        "cohesion": pk_rule(radius=5, weight=0.01),
        "separation": pk_rule(radius=3, weight=0.1),
        "alignment": pk_rule(radius=5, weight=0.1),
        "max_speed": 1,
        "dt": 0.2,
        "dims": 3,
        "fov": 360,
        "speed": 0.03,
        "radius": 1,
    }


class pk_flock_figures(Struct):
    _fields_ = [
        ("size", c_size_t),
        ("polarisation", c_double),
        ("mean_speed", c_double),
        ("mean_neighbours", c_double),
        ("measures", c_int32),
        ("milling", c_double),
        ("groups", c_double),
        ("nearest", c_double),
    ]
    defaults = {"measures": PK_MEASURE_NEIGHBOURS}


class pk_read_options(Struct):
    _fields_ = [
        ("size", c_size_t),
        ("format", c_char_p),
        ("columns", c_char_p),
        ("precision", c_int32),
        ("velocities", c_int32),
        ("keep", c_char_p),
        ("keep_coordinates", c_int32),
        ("skip_invalid", c_int32),
        ("last", c_char_p),
        ("frame", c_int64),
        ("decimal_commas", c_int32),
        ("header", c_int32),
        ("exclude", c_char_p),
        ("skip_lines", c_int64),
        ("comment", c_int32),
    ]
    defaults = {"frame": -1}
