"""The palettes, with their legends and colour bars. None of them relies on telling red from green."""

import re
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import CenteredNorm, LinearSegmentedColormap, Normalize
from matplotlib.lines import Line2D

from .canvas import Axes
from .messages import shortened
from .sources import Array

# Okabe and Ito's colours for colour-blind readers, with two dark ones of Paul Tol's before the yellow.
PALETTE = ["#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7", "#332288", "#882255", "#F0E442"]

# The first two stand beside the palette. They are lighter than its green and pink, which some readers see as grey.
PALE_GREY = "#DDDDDD"
LIGHT_GREY = "#AAAAAA"
DARK_GREY = "#888888"

# A circle through dark, blue, light and orange, so that no two headings look alike without red and green.
HEADINGS = LinearSegmentedColormap.from_list("headings", ["#E08000", "#201830", "#1878E0", "#A8D0C0", "#E08000"])

# For values whose sign matters. The middle is a pale yellow, since grey means "no value" and white would vanish.
DIFFERENCES = LinearSegmentedColormap.from_list("differences", ["#08306B", "#3D8FD1", "#F5EFC4", "#E69F00", "#7A2E00"])
DIFFERENCE_NAME = re.compile(r"distance|change|diff|delta|residual|error", re.IGNORECASE)


def key_offset(axes: Axes) -> float:
    """Where keys begin, in widths of the axes. In 3-D they must clear the label of z."""
    return 1.14 if axes.name == "3d" else 1.03


def swatch(colour: str, marker: str = "o") -> Line2D:
    return Line2D([], [], color=colour, marker=marker, linestyle="")


def add_legend(axes: Axes, title: str, entries: list[tuple[Any, str]], below: bool = False) -> None:
    """Beside or below the axes, where it covers no point."""
    handles = [handle for handle, _ in entries]
    texts = [f" {text}" if text.startswith("_") else text for _, text in entries]  # Matplotlib would hide "_name"
    corner = (1, -0.08) if below else (key_offset(axes), 1)
    place = "upper right" if below else "upper left"
    axes.legend(handles, texts, title=title, loc=place, bbox_to_anchor=corner, borderaxespad=0, alignment="left")


def colour_range(numbers: Array) -> tuple[float, float]:
    """All the numbers, unless a few extreme ones would leave the rest in one colour."""
    least, low, high, most = np.percentile(numbers, [0, 0.5, 99.5, 100])
    if 0 < high - low < (most - least) / 2:
        return low, high
    return least, most


def add_colour_bar(axes: Axes, name: str, numbers: Array) -> ScalarMappable:
    """Returns the scale from numbers to colours. A pointed end shows that some numbers lie beyond it."""
    low, high = colour_range(numbers)
    scale = ScalarMappable(Normalize(low, high), "viridis")
    if low < 0 < high and DIFFERENCE_NAME.search(name):
        high = max(-low, high)
        low = -high
        scale = ScalarMappable(CenteredNorm(halfrange=high), DIFFERENCES)
    pointed = {(False, False): "neither", (True, False): "min", (False, True): "max", (True, True): "both"}
    ends = pointed[bool(numbers.min() < low), bool(numbers.max() > high)]
    height = 0.6 if axes.name == "3d" else 1
    bar = axes.inset_axes([key_offset(axes), (1 - height) / 2, 0.03 * max(1, shape_of(axes)), height])
    axes.figure.colorbar(scale, cax=bar, label=shortened(name), extend=ends)
    return scale


def shape_of(axes: Axes) -> float:
    """The height over the width."""
    return 1 if axes.name == "3d" else float(axes.get_box_aspect())
