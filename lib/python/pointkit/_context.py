"""Contexts of the library, the choice of a device, and failures as exceptions."""

import os
import re
import threading
import warnings
import weakref
from collections.abc import Callable
from ctypes import c_void_p
from typing import Any, TypeVar

from ._library import library
from ._places import HOST, Place
from ._structs import PK_CPU, PK_GPU, pk_context_options

Result = TypeVar("Result")

# By pk_status. The rest are failures of a GPU.
EXCEPTIONS: dict[int, type[Exception]] = {1: ValueError, 2: ValueError, 3: OSError, 4: BrokenPipeError, 6: MemoryError}

# With fewer coordinates than this on the host, the CPU usually finishes before a GPU has started.
FEWEST_VALUES_FOR_GPU = 3_000_000


class UnusableGpu(RuntimeError):
    is_present = False


class Context:
    """It serves one thread at a time, and so does all that is made from it."""

    def __init__(self, gpu: int | None = None) -> None:
        self.gpu = gpu
        self.lock = threading.RLock()  # the garbage collector may destroy a tree on the thread that holds it
        self.is_disowned = False
        self.handle = c_void_p()
        options = pk_context_options(device=PK_CPU if gpu is None else PK_GPU, gpu=gpu or 0)
        status = library.pk_context_create(options, self.handle)
        self.close = weakref.finalize(self, library.pk_context_destroy, self.handle)
        self.close.atexit = False
        live_contexts.add(self)
        if status and gpu is not None and self.handle:
            error = UnusableGpu(self.message())
            error.is_present = bool(library.pk_device_name(self.handle))
            raise error
        self.check(status)

    @property
    def name(self) -> str:
        return "cpu" if self.gpu is None else f"gpu:{self.gpu}"

    def message(self) -> str:
        return str(library.pk_message(self.handle).decode(errors="replace"))

    def check(self, status: int) -> None:
        if status:
            raise EXCEPTIONS.get(status, RuntimeError)(self.message())

    def call(self, function: Callable[..., int], *arguments: object) -> None:
        if self.is_disowned:
            raise RuntimeError("this object was on a GPU, or in use by another thread, when the process was forked")
        with self.lock:
            try:
                self.check(function(*arguments))
            finally:
                if self.gpu is None:  # each object has such a context, and none should sit on its scratch
                    library.pk_release_scratch(self.handle)

    def reachable(self, place: Place) -> Place:
        """Where arrays of that place must be, for this context to use them."""
        return place if place.gpu == self.gpu else HOST


class Owned:
    """A tree, a flock or a reader. It is destroyed with this object, and keeps its context alive until then."""

    def __init__(self, context: Context, create: Callable[..., int], destroy: Any, *arguments: object) -> None:
        self.context = context
        self._as_parameter_ = c_void_p()  # which ctypes passes in the place of this object
        self.close = weakref.finalize(self, Owned.release, context, destroy, self._as_parameter_)
        self.close.atexit = False
        context.call(create, context.handle, *arguments, self._as_parameter_)

    @staticmethod
    def release(context: Context, destroy: Callable[[c_void_p], None], handle: c_void_p) -> None:
        if not context.is_disowned:
            with context.lock:
                destroy(handle)

    def call(self, function: Callable[..., int], *arguments: object) -> None:
        self.context.call(function, self, *arguments)


# All objects on a GPU share its context, and so its scratch, which would take longer to allocate than to use.
gpu_contexts: dict[int, Context] = {}
live_contexts: weakref.WeakSet[Context] = weakref.WeakSet()


def disown_busy_contexts() -> None:
    """A forked child has neither its parent's GPUs, nor the threads that were in the middle of a call."""
    gpu_contexts.clear()
    for context in live_contexts:
        if context.gpu is None and context.lock.acquire(blocking=False):
            context.lock.release()
        else:
            context.is_disowned = True
            context.close.detach()


os.register_at_fork(after_in_child=disown_busy_contexts)


def gpu_context(gpu: int) -> Context:
    return gpu_contexts.get(gpu) or gpu_contexts.setdefault(gpu, Context(gpu))


def release_memory() -> None:
    """Frees the scratch memory that is kept on GPUs between calls."""
    for context in list(gpu_contexts.values()):
        with context.lock:
            library.pk_release_scratch(context.handle)


def on_device(device: str, place: Place, values: int, work: Callable[[Context], Result]) -> Result:
    """Does the work where `device` says. Under auto that is the data's own GPU, or a GPU for many values."""
    if device == "auto":
        device = os.environ.get("POINTKIT_DEVICE") or "auto"
    if not re.fullmatch(r"auto|cpu|gpu(:[0-9]+)?", device):
        raise ValueError(f"the device must be auto, cpu, gpu or gpu:N, not {device!r}")
    if device.startswith("gpu") or (device == "auto" and place.gpu is not None):
        return work(gpu_context(int(device.partition(":")[2] or place.gpu or 0)))
    if device == "auto" and values >= FEWEST_VALUES_FOR_GPU:
        try:
            return work(gpu_context(0))
        except (UnusableGpu, MemoryError) as error:
            if getattr(error, "is_present", True):  # a machine without a GPU is no news
                warnings.warn(f"using the CPU: {error}", stacklevel=3)
    return work(Context())
