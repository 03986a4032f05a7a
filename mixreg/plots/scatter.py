"""Scatter plots of clusters: one panel for two columns, all pairs for more."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mixreg.arrays import Floats, Ints
from mixreg.errors import InputError
from mixreg.plots.style import cluster_colour, cluster_label, cluster_marker, literal
from mixreg.settings import one_or_several

MAX_COLUMNS = 6
MOST_IN_LEGEND = 40


def chosen_columns(figure: Figure, names: pd.Index, columns: Any, most: int) -> list[int]:
    """The positions of the named ``columns``; by default the first few, as the figure then says."""
    if columns is None:
        if len(names) > most:
            figure.suptitle(f"The first {most} of {len(names)} columns", fontsize="medium")
        return list(range(min(len(names), most)))
    wanted = one_or_several("columns", columns)
    if unknown := [name for name in wanted if name not in names]:
        raise InputError(
            f"The fit has no column {unknown[0]!r}. Choose from: {', '.join(map(str, names))}."
        )
    return [list(names).index(name) for name in wanted]


def pair_panels(
    figure: Figure, names: pd.Index, columns: Sequence[int]
) -> Iterator[tuple[Axes, list[int]]]:
    """Labelled axes for each pair of ``columns``, with the positions of its x and y column."""
    side = len(columns) - 1
    longest = 28 if side > 1 else 50
    if side > 1:
        figure.set_size_inches(min(11, 2.3 * side + 1.2), min(10, 2.1 * side + 0.5))
    grid = figure.subplots(side, side, sharex="col", sharey="row", squeeze=False)
    for row, y in enumerate(columns[1:]):
        grid[row, 0].set_ylabel(literal(names[y], longest))
        for column, x in enumerate(columns[:-1]):
            if column > row:
                grid[row, column].remove()
                continue
            grid[-1, column].set_xlabel(literal(names[x], longest))
            yield grid[row, column], [x, y]


def scatter_clusters(axes: Axes, points: Floats, numbers: Ints, size: float | Floats = 14) -> None:
    """Draw n x 2 ``points`` in the colour and marker of their cluster ``numbers`` (from 1)."""
    for number in sorted(set(numbers.tolist())):
        members = numbers == number
        axes.scatter(
            points[members, 0],
            points[members, 1],
            s=size if isinstance(size, int | float) else size[members],
            color=cluster_colour(number),
            marker=cluster_marker(number),
            alpha=0.75,
            linewidths=0,
            snap=False,  # Snapped to pixels, a small cross has no area.
            rasterized=len(points) > 500,
        )


def cluster_legend(
    figure: Figure, numbers: Sequence[int], names: Sequence[object] = (), title: str = "Cluster"
) -> None:
    """A key to the colours and markers of cluster ``numbers``, shown under ``names`` if given.

    Of more than `MOST_IN_LEGEND` there is no key, as it would crowd out the plot.
    """
    if len(numbers) > MOST_IN_LEGEND:
        return
    handles = [
        Line2D([], [], color=cluster_colour(n), marker=cluster_marker(n), linestyle="")
        for n in numbers
    ]
    labels = [literal(name) for name in names] or [cluster_label(n) for n in numbers]
    figure.legend(
        handles, labels, title=title, loc="outside right upper", ncols=1 + len(labels) // 20
    )
