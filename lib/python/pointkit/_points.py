"""Turns what a caller gives into points that the library can read, with as few copies as it can."""

import math
from ctypes import c_char, c_double
from dataclasses import dataclass

import numpy as np

from ._context import Context, on_device
from ._library import library
from ._places import HOST, Array, Place, place_of
from ._structs import PK_DOUBLE, PK_FLOAT, pk_points

SINGLE, DOUBLE = "float32", "float64"
BYTES = {SINGLE: 4, DOUBLE: 8}
LEAST_SAFE_FLOAT = 2.0**-51  # the squared distance between smaller ones can round to zero
LARGEST_EXACT_INTEGER = 2**53  # of a double


@dataclass(frozen=True)
class Points:
    """Rows of floats or doubles. `struct` points into `array`, so keep this for as long as a call lasts."""

    place: Place
    array: Array
    precision: str

    @property
    def count(self) -> int:
        return int(self.array.shape[0])

    @property
    def dims(self) -> int:
        return int(self.array.shape[1])

    @property
    def struct(self) -> pk_points:
        return pk_points(
            data=self.place.address(self.array),
            count=self.count,
            dims=self.dims,
            type=PK_FLOAT if self.precision == SINGLE else PK_DOUBLE,
            stride=self.place.strides(self.array)[0] if self.count > 1 else 0,
        )

    def converted(self, place: Place, precision: str) -> "Points":
        if place is self.place and precision == self.precision:
            return self
        return readable_points(place, place.take(self.array), precision)


def is_readable(place: Place, array: Array, precision: str) -> bool:
    """Rows may lie apart, as those of a table's first columns do. A row's values must be adjacent."""
    size = BYTES[precision]
    row_step, column_step = place.strides(array)
    has_type = place.dtype(array) == precision and place.is_native(array)
    is_aligned = place.address(array) % size == 0 and row_step % size == 0
    return has_type and is_aligned and column_step == size and row_step >= size * array.shape[1]


def readable_points(place: Place, array: Array, precision: str) -> Points:
    return Points(place, array if is_readable(place, array, precision) else place.packed(array, precision), precision)


def require_exact_integers(array: Array) -> None:
    largest = max(int(array.max()), -int(array.min())) if math.prod(array.shape) else 0
    if largest > LARGEST_EXACT_INTEGER:
        raise ValueError(f"a double would round integers as large as {largest}; subtract an offset")


def as_points(values: object, name: str) -> Points:
    """They stay where they lie. Float32 is computed with in single precision, and all else in double."""
    if hasattr(values, "toarray"):
        raise TypeError(f"{name} is sparse; give a dense array, as from toarray()")
    place = place_of(values)
    array = place.take(values)
    if array.ndim != 2 or array.shape[1] == 0:
        raise ValueError(f"{name} must have a row for each point, but its shape is {tuple(array.shape)}")
    dtype = place.dtype(array)
    if not dtype.startswith(("float", "bfloat", "int", "uint", "bool", "object")):
        raise TypeError(f"coordinates must be real numbers, not {dtype}")
    if dtype in ("int64", "uint64"):
        require_exact_integers(HOST.take(array))
    return readable_points(place, array, SINGLE if dtype == SINGLE else DOUBLE)


def has_points_too_close(array: Array) -> bool:
    """Whether two rows differ only in tiny values. Those beside ordinary ones, such as cos(pi / 2), do no harm."""
    is_tiny = abs(array) < LEAST_SAFE_FLOAT
    suspects = is_tiny.any(axis=1)
    flushed = np.where(is_tiny[suspects], 0, array[suspects])
    return len(np.unique(flushed, axis=0)) < len(np.unique(array[suspects], axis=0))


def magnitudes(context: Context, given: Points) -> tuple[float, float]:
    """The least size of a coordinate that is not zero, and the greatest."""
    points = given.converted(context.reachable(given.place), given.precision)
    least, greatest = c_double(), c_double()
    points.place.wait()
    context.call(library.pk_find_magnitudes, context.handle, points.struct, least, greatest)
    return least.value, greatest.value


def widened_if_needed(points: Points, device: str) -> Points:
    """In double precision, if squared distances in single could overflow or vanish."""
    if points.precision == DOUBLE:
        return points
    if points.place.gpu is None:
        device = "cpu"  # which reads them sooner than it could send them
    least, greatest = on_device(device, points.place, 0, lambda context: magnitudes(context, points))
    has_large = not greatest <= library.pk_coordinate_limit(PK_FLOAT, points.dims)  # a NaN may hide some
    has_tiny = 0 < least < LEAST_SAFE_FLOAT
    if has_large or (has_tiny and has_points_too_close(HOST.take(points.array))):
        return points.converted(points.place, DOUBLE)
    return points


def view_of(points: pk_points) -> Array:
    """Of host memory that the library owns."""
    dtype = np.dtype(SINGLE if points.type == PK_FLOAT else DOUBLE)
    if points.count == 0:
        return np.empty((0, points.dims), dtype)
    row_bytes = points.dims * dtype.itemsize
    stride = points.stride or row_bytes
    memory = (c_char * ((points.count - 1) * stride + row_bytes)).from_address(points.data)
    return np.ndarray((points.count, points.dims), dtype, memory, strides=(stride, dtype.itemsize))
