"""Pictures of curves: the logs and ensembles of boids-sim, and the sweeps of kmeans. Several files are overlaid."""

from typing import Literal

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .colours import PALETTE, add_legend
from .messages import fail, shortened
from .sources import Array, Source, are_unnamed

Curves = dict[str, Array]  # columns by name; the others are drawn against the first

SPREAD = "_sd"  # ends the name of a column that is drawn as a band around another
SWEEP_COLUMNS = ["k", "sse", "silhouette"]
LINE_STYLES: list[Literal["-", "--", ":", "-."]] = ["-", "--", ":", "-."]
PLAIN_NAMES = {
    "ms_smoothed": "ms a step,\nsmoothed",
    "mean_speed": "mean speed",
    "mean_neighbours": "neighbours",
    "sse": "squared error",
}


def is_sweep(source: Source) -> bool:
    """In text a sweep has no header, but it has consecutive k, errors, and silhouettes from -1 to 1."""
    if source.coordinates == SWEEP_COLUMNS:
        return True
    if len(source.coordinates) != 3 or not are_unnamed(source.columns):
        return False
    first = float(source.info["low"][0])
    last = float(source.info["high"][0])
    if first < 1 or last - first != source.count - 1:  # this spares reading a large cloud twice
        return False
    k, error, silhouette = source.points().T
    return bool(np.all(k == int(k[0]) + np.arange(len(k))) and error.min() >= 0 and abs(silhouette).max() <= 1)


def read_figures(source: Source) -> Curves:
    """A figure may be NaN, as a lone boid's nearest distance is. Read as a coordinate, it would cost its whole row."""
    records = source.points("-c", "1", "--keep", "all")
    columns = [records[field] for field in records.dtype.names] if records.dtype.names else records.T
    return dict(zip(source.columns, columns, strict=True))


def read_ensemble(source: Source) -> Curves:
    """Each figure's mean over the runs at each value. Its spread is that among those runs, or within a lone one."""
    runs = read_figures(source)
    across = source.coordinates[0]  # the varied option, or else the seed
    values, first_runs, groups, counts = np.unique(
        runs[across], return_index=True, return_inverse=True, return_counts=True
    )
    curves = {across: values}
    for name in source.coordinates:
        if name + SPREAD in runs:
            means = np.bincount(groups, runs[name]) / counts
            spreads = np.sqrt(np.bincount(groups, np.square(runs[name] - means[groups])) / counts)
            curves[name] = means
            curves[name + SPREAD] = np.where(counts > 1, spreads, runs[name + SPREAD][first_runs])
    return curves


def read_curves(source: Source) -> Curves | None:
    """None if the source is no log, ensemble or sweep."""
    if "seed" in source.coordinates[:2] and "polarisation" + SPREAD in source.coordinates:
        return read_ensemble(source)
    if source.coordinates[:3] == ["step", "ms", "ms_smoothed"]:
        log = {name: column for name, column in read_figures(source).items() if name in source.coordinates}
        del log["ms"]  # its spikes would hide the other logs
        return log
    if source.count > 0 and is_sweep(source):
        return dict(zip(SWEEP_COLUMNS, source.points().T, strict=True))
    return None


def read_all_curves(sources: list[Source]) -> list[Curves] | None:
    """None if the sources are points, perhaps with labels."""
    first = read_curves(sources[0])
    if first is None:
        return None
    tables = [first]
    for other in sources[1:]:
        table = read_curves(other) if other.is_readable() else None
        if table is None and are_unnamed(sources[0].columns):
            return None  # a few points only looked like a sweep
        if table is None or next(iter(table)) != next(iter(first)):
            fail(f"{other.path} is not of the same kind as {sources[0].path}; overlay only files of one kind")
        tables.append(table)
    return tables


def distinct_names(sources: list[Source]) -> list[str]:
    """The files' names, with their folders if the names alone would repeat."""
    names = [source.path.name for source in sources]
    if len(set(names)) < len(names):
        names = [str(source.path) for source in sources]
    return [shortened(name) for name in names]


def draw_curves(figure: Figure, sources: list[Source], tables: list[Curves]) -> None:
    """A panel for each column that any of the files has, and a colour for each file."""
    across, *measures = dict.fromkeys(name for table in tables for name in table if not name.endswith(SPREAD))
    panels = figure.subplots(len(measures), sharex=True, squeeze=False)[:, 0]
    figure.set_figheight(figure.get_figheight() * max(1, len(measures) / 4))
    figure.set_layout_engine("constrained", w_pad=0.08)
    key = []
    for number, (name, table) in enumerate(zip(distinct_names(sources), tables, strict=True)):
        colour = PALETTE[number % len(PALETTE)]
        dashes = LINE_STYLES[number // len(PALETTE) % len(LINE_STYLES)]
        marker = "o" if len(table[across]) <= 50 else ""
        for panel, measure in zip(panels, measures, strict=True):
            if measure in table:
                panel.plot(table[across], table[measure], color=colour, linestyle=dashes, marker=marker)
            if measure + SPREAD in table:
                low, high = table[measure] - table[measure + SPREAD], table[measure] + table[measure + SPREAD]
                panel.fill_between(table[across], low, high, color=colour, alpha=0.2, linewidth=0)
        key.append((Line2D([], [], color=colour, linestyle=dashes), name))
    for panel, measure in zip(panels, measures, strict=True):
        panel.set_ylabel(PLAIN_NAMES.get(measure, measure))
        panel.grid(alpha=0.3)
    panels[-1].set_xlabel(across)
    panels[-1].locator_params(axis="x", integer=all(np.all(table[across] % 1 == 0) for table in tables))
    figure.align_ylabels()
    if len(sources) == 1:
        panels[0].set_title(key[0][1])
        return

    # The legend hangs from a column of its own, so that a long one does not push the panels apart.
    figure.set_layout_engine("constrained", w_pad=0.08, rect=(0, 0, 0.74, 1))
    holder = figure.add_axes((0.74, 0.02, 0.01, 0.96))
    holder.set_axis_off()
    add_legend(holder, "", key)
