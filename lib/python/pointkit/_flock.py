"""Flock, with the options and the results of the command boids-sim."""

import operator
from numbers import Integral
from typing import Any, NoReturn

import numpy as np

from . import _structs as structs
from ._context import Context, Owned, on_device
from ._library import library
from ._places import Array
from ._points import SINGLE, as_points

MODELS = {"boids": structs.PK_BOIDS, "vicsek": structs.PK_VICSEK}
BOUNDARIES = {"wrap": structs.PK_WRAP, "periodic": structs.PK_PERIODIC, "reflect": structs.PK_REFLECT}
ALIGNMENTS = {"absolute": 0, "relative": 1}
MEASURES = {
    "milling": structs.PK_MEASURE_MILLING,
    "groups": structs.PK_MEASURE_GROUPS,
    "nearest": structs.PK_MEASURE_NEAREST,
}
SHARED_OPTIONS = {"dims", "extent", "boundary", "noise", "seed", "first_step"}
OWN_OPTIONS = {
    "boids": {"cohesion", "separation", "alignment", "align", "fov", "max_speed", "dt"},
    "vicsek": {"speed", "radius"},
}
# Python sees Ctrl-C only between calls, so a call moves no more boids than this, on the CPU and on a GPU.
CPU_MOVES_PER_CALL = 10**5
GPU_MOVES_PER_CALL = 10**8
VALUES_PER_BOID = 30  # a run does as much for a boid as a search for so many coordinates


def chosen(name: str, choice: str, choices: dict[str, int]) -> int:
    if choice not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {choice!r}")
    return choices[choice]


def flock_options(model: str, options: dict[str, Any]) -> structs.pk_flock_options:
    number = chosen("model", model, MODELS)
    if unknown := options.keys() - SHARED_OPTIONS - OWN_OPTIONS[model]:
        raise TypeError(f"the model {model} has no option {', '.join(sorted(unknown))}")
    boundary = chosen("boundary", options.pop("boundary", "periodic" if model == "vicsek" else "wrap"), BOUNDARIES)
    relative = chosen("align", options.pop("align", "absolute"), ALIGNMENTS)
    for rule in options.keys() & {"cohesion", "separation", "alignment"}:
        radius, weight = options[rule]
        options[rule] = structs.pk_rule(radius=radius, weight=weight)
    return structs.pk_flock_options(model=number, boundary=boundary, relative=relative, **options)


def random_start(count: int, options: structs.pk_flock_options) -> Array:
    if options.dims not in (2, 3):
        raise ValueError(f"dims must be 2 or 3, not {options.dims}")
    positions = np.empty((count, options.dims), np.float32)
    context = Context()
    context.call(library.pk_flock_scatter, context.handle, options, 0, count, positions.ctypes)
    return positions


class Flock:
    """Starts from a number of random boids, from rows of positions, or from rows of positions and velocities.

    The options are those of boids-sim, such as extent=30, boundary="periodic" or alignment=(5, 0.5).
    """

    def __init__(self, start: int | Array, *, model: str = "boids", device: str = "auto", **options: Any) -> None:
        rules = flock_options(model, options)
        given = as_points(random_start(int(start), rules) if isinstance(start, Integral) else start, "the start")

        def create(context: Context) -> Owned:
            boids = given.converted(context.reachable(given.place), given.precision)
            boids.place.wait()
            return Owned(context, library.pk_flock_create, library.pk_flock_destroy, boids.struct, rules)

        self._flock = on_device(device, given.place, given.count * VALUES_PER_BOID, create)
        self._place = given.place
        self.n = given.count
        self.dims: int = rules.dims

    @property
    def device(self) -> str:
        """Where the flock is: cpu or gpu:N."""
        return self._flock.context.name

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Flock cannot be copied or pickled; start another from its state, with first_step")

    def step(self, steps: int = 1) -> "Flock":
        if operator.index(steps) < 0:
            raise ValueError(f"steps must be at least 0, not {steps}")
        moves = CPU_MOVES_PER_CALL if self._flock.context.gpu is None else GPU_MOVES_PER_CALL
        steps_per_call = max(moves // max(self.n, 100), 1)
        for done in range(0, steps, steps_per_call):
            self._flock.call(library.pk_flock_step, min(steps - done, steps_per_call))
        return self

    @property
    def state(self) -> Array:
        """A new float32 array of x y z vx vy vz, or x y vx vy, in the starting order."""
        place = self._flock.context.reachable(self._place)
        state = place.empty((self.n, 2 * self.dims), SINGLE)
        place.wait()
        self._flock.call(library.pk_flock_state, place.address(state))
        return self._place.take(state)

    def measure(self, *measures: str) -> dict[str, float]:
        """The polarisation, mean_speed and mean_neighbours, and any of milling, groups and nearest that are named."""
        figures = structs.pk_flock_figures()
        for name in measures:
            figures.measures |= chosen("a measure", name, MEASURES)
        self._flock.call(library.pk_flock_measure, figures)
        return {name: getattr(figures, name) for name in ("polarisation", "mean_speed", "mean_neighbours", *measures)}
