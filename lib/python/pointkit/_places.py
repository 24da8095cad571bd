"""Where an array lives: in NumPy on the host, or in CuPy or PyTorch on a GPU. Neither of those is imported unasked."""

import importlib
import sys
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any  # of any of the three


@cache
def name_of(dtype: np.dtype[Any]) -> str:
    """NumPy takes longer to spell it than a small search does."""
    return dtype.name


def is_tensor(values: object) -> bool:
    return "torch" in sys.modules and sys.modules["torch"].is_tensor(values)


class Place:
    """NumPy. The subclasses do the same with the arrays of one GPU."""

    gpu: int | None = None

    def current(self) -> AbstractContextManager[object]:
        """Arithmetic on this place's arrays must be done inside this."""
        return nullcontext()

    def take(self, values: object) -> Array:
        """Copies only what lies elsewhere."""
        return place_of(values).to_host(values)

    def to_host(self, array: Array) -> Array:
        if type(array) is np.ndarray:
            return array
        if is_tensor(array):
            return TorchPlace(array).to_host(array)
        if np.ma.is_masked(array):
            raise ValueError("some values are masked; leave out those rows, or fill them")
        return np.asarray(array)

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        return np.empty(shape, dtype)

    def packed(self, array: Array, dtype: str) -> Array:
        """In C's order and the machine's byte order. It is copied only if it is not so already."""
        converted = array.astype(dtype, order="C", copy=False)
        return converted if converted.flags.aligned else converted.copy()

    def dtype(self, array: Array) -> str:
        return name_of(array.dtype)

    def is_native(self, array: Array) -> bool:
        return bool(array.dtype.isnative)

    def strides(self, array: Array) -> tuple[int, ...]:
        return tuple(array.strides)

    def address(self, array: Array) -> int:
        return int(array.ctypes.data)

    def wait(self) -> None:
        """For the work that is queued on the current stream. The library's own is done when its call returns."""


class CupyPlace(Place):
    def __init__(self, array: Array) -> None:
        self.cupy = importlib.import_module("cupy")
        address = array.__cuda_array_interface__["data"][0]
        # An empty array has no address.
        self.gpu = (
            self.cupy.cuda.runtime.pointerGetAttributes(address).device if address else self.cupy.cuda.Device().id
        )

    def current(self) -> AbstractContextManager[object]:
        device: AbstractContextManager[object] = self.cupy.cuda.Device(self.gpu)
        return device

    def take(self, values: object) -> Array:
        """Given another library's array, CuPy waits for the stream that its __cuda_array_interface__ names."""
        is_here = place_of(values).gpu == self.gpu
        values = values if is_here else HOST.take(values)
        with self.current():
            return self.cupy.asarray(values)

    def to_host(self, array: Array) -> Array:
        with self.current():
            return self.cupy.asarray(array).get()

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        with self.current():
            return self.cupy.empty(shape, dtype)

    def packed(self, array: Array, dtype: str) -> Array:
        with self.current():
            return array.astype(dtype, order="C", copy=False)

    def address(self, array: Array) -> int:
        return int(array.data.ptr)

    def wait(self) -> None:
        with self.current():
            self.cupy.cuda.get_current_stream().synchronize()


class TorchPlace(Place):
    def __init__(self, tensor: Array) -> None:
        self.torch = sys.modules["torch"]
        self.device = tensor.device
        self.gpu = tensor.device.index

    def take(self, values: Array) -> Array:
        if is_tensor(values):
            return values.detach().to(self.device)
        host = HOST.take(values)  # PyTorch takes neither negative strides nor a foreign byte order
        return self.torch.from_numpy(np.array(host, host.dtype.newbyteorder("="), order="C")).to(self.device)

    def to_host(self, array: Array) -> Array:
        is_unknown_to_numpy = array.dtype == self.torch.bfloat16
        return (array.float() if is_unknown_to_numpy else array).numpy(force=True)

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        return self.torch.empty(shape, dtype=getattr(self.torch, dtype), device=self.device)

    def packed(self, array: Array, dtype: str) -> Array:
        return array.to(getattr(self.torch, dtype)).contiguous()

    def dtype(self, array: Array) -> str:
        return str(array.dtype).removeprefix("torch.")

    def is_native(self, array: Array) -> bool:
        return True

    def strides(self, array: Array) -> tuple[int, ...]:
        return tuple(step * array.element_size() for step in array.stride())

    def address(self, array: Array) -> int:
        return int(array.data_ptr())

    def wait(self) -> None:
        self.torch.cuda.current_stream(self.device).synchronize()


HOST = Place()


def place_of(values: Array) -> Place:
    """A tensor is known by its type, because one that records gradients refuses to give the interface."""
    if is_tensor(values):
        return TorchPlace(values) if values.is_cuda else HOST
    return CupyPlace(values) if hasattr(values, "__cuda_array_interface__") else HOST
