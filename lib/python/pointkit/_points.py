"""Turns what a caller gives into points that the library can read, with as few copies as it can."""

import math
from dataclasses import dataclass

from ._library import library
from ._places import Array, Place, place_of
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


def fits_single(array: Array) -> bool:
    """Whether squared distances can neither overflow nor vanish."""
    sizes = abs(array)
    too_large = sizes > library.pk_coordinate_limit(PK_FLOAT, array.shape[1])
    too_small = (sizes < LEAST_SAFE_FLOAT) & (sizes > 0)
    return not (too_large | too_small).any()


def choose_precision(place: Place, array: Array) -> str:
    dtype = place.dtype(array)
    if not dtype.startswith(("float", "bfloat", "int", "uint", "bool", "object")):
        raise TypeError(f"coordinates must be real numbers, not {dtype}")
    with place.current():
        if dtype in ("int64", "uint64") and math.prod(array.shape):
            largest = max(int(array.max()), -int(array.min()))
            if largest > LARGEST_EXACT_INTEGER:
                raise ValueError(f"a double would round integers as large as {largest}; subtract an offset")
        return SINGLE if dtype == SINGLE and fits_single(array) else DOUBLE


def as_points(values: object, name: str) -> Points:
    """They stay where they lie. Float32 is computed with in single precision, and all else in double."""
    place = place_of(values)
    array = place.take(values)
    if array.ndim != 2 or array.shape[1] == 0:
        raise ValueError(f"{name} must have a row for each point, but its shape is {tuple(array.shape)}")
    return readable_points(place, array, choose_precision(place, array))


def common_precision(first: Points, second: Points) -> str:
    return SINGLE if first.precision == second.precision == SINGLE else DOUBLE
