"""Plots of a k-means fit."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mixreg.arrays import Floats, Ints
from mixreg.data.inputs import numeric_values
from mixreg.errors import InputError
from mixreg.plots.scatter import (
    chosen_columns,
    cluster_legend,
    pair_panels,
    scatter_clusters,
)
from mixreg.plots.style import (
    NOISE_COLOUR,
    cluster_colour,
    cluster_label,
    cluster_marker,
    literal,
    rows_to_draw,
)
from mixreg.settings import whole_number
from mixreg_kmeans.default.passes import nearest_centres
from mixreg_kmeans.estimator import KMeans

_MOST_PAIRED_COLUMNS = 4
_MOST_PROFILE_COLUMNS = 8
_PANELS_ACROSS = 4
_LONGEST_NAME = 28


def clusters(fit: KMeans, figure: Figure, columns: Any = None) -> None:
    """The rows and the centres, for each pair of ``columns``."""
    names = fit.data_.columns
    shown = chosen_columns(figure, names, columns, _MOST_PAIRED_COLUMNS)
    rows = rows_to_draw(figure, len(fit.data_))
    values, numbers = numeric_values(fit.data_.iloc[rows]), fit.labels_[rows] + 1
    centres = fit.to_data_units(fit.cluster_centers_)
    if len(shown) == 1:
        panels = [(figure.subplots(), shown)]
        _name_axes(panels[0][0], fit, shown)
    else:
        panels = list(pair_panels(figure, names, shown))
    for axes, pair in panels:
        axes.locator_params(axis="x" if len(pair) == 1 else "both", nbins=4)
        scatter_clusters(axes, _plane(values, pair), numbers, _size(values))
        _draw_centres(axes, _plane(centres, pair, spread=False))
    _legend(fit, figure)


def profiles(fit: KMeans, figure: Figure, columns: Any = None) -> None:
    """The mean of each cluster in the original units, one panel for each of ``columns``."""
    shown = chosen_columns(figure, fit.data_.columns, columns, _MOST_PROFILE_COLUMNS)
    centres, sizes = fit.to_data_units(fit.cluster_centers_), fit.cluster_weights_
    numbers = np.arange(1, len(centres) + 1)
    colours = [cluster_colour(number) for number in numbers.tolist()]
    for axes, column in zip(_panels(figure, len(shown), sharey=True), shown, strict=True):
        overall = np.nansum(centres[:, column] * sizes) / sizes.sum()
        axes.axvline(overall, color="grey", linestyle=":")
        axes.hlines(numbers, overall, centres[:, column], colors=colours)
        axes.scatter(centres[:, column], numbers, color=colours, zorder=2)
        axes.set_xlabel(literal(fit.data_.columns[column], _LONGEST_NAME))
        ticks = numbers[:: 1 + len(numbers) // 12].tolist()
        axes.set_yticks(ticks, list(map(cluster_label, ticks)))
        axes.set_ylim(len(numbers) + 0.5, 0.5)
    figure.supylabel("Cluster", fontsize="medium")
    figure.supxlabel("Cluster means; the dotted line is the overall mean.", fontsize="small")


def steps(
    fit: KMeans, figure: Figure, columns: Any = None, start: Any = None, iterations: int = 3
) -> None:
    """Lloyd's two steps, assign and move, from the fit's starting centres or from ``start``.

    The steps use the rows that are drawn, and every column. The last panel shows the fit itself.
    """
    pair = chosen_columns(figure, fit.data_.columns, columns, 2)
    if len(pair) > 2:
        raise InputError(f"The steps are drawn in one or two columns, not {len(pair)}.")
    rows = rows_to_draw(figure, len(fit.data_), 2000)
    in_data_units = numeric_values(fit.data_.iloc[rows])
    values = fit.to_model_units(in_data_units)
    weights = np.ones(len(rows)) if fit.sample_weight_ is None else fit.sample_weight_[rows]
    first = fit.initial_centers_ if start is None else fit.read_centres(start)
    frames = _lloyd_frames(values, weights, first, whole_number("iterations", iterations))
    frames.append(("The fit", fit.labels_[rows], fit.cluster_centers_))

    points, before = _plane(in_data_units, pair), None
    panels = _panels(figure, len(frames), sharex=True, sharey=True)
    for axes, (title, labels, centres) in zip(panels, frames, strict=True):
        now = _plane(fit.to_data_units(centres), pair, spread=False)
        if before is None:
            axes.scatter(points[:, 0], points[:, 1], s=_size(points), color=NOISE_COLOUR, lw=0)
        else:
            scatter_clusters(axes, points, labels + 1, _size(points))
        if before is not None and len(rows) == len(fit.data_):
            title += f": {weights @ ((values - centres[labels]) ** 2).sum(axis=1):.5g}"
        if before is not None and "Move" in title:
            axes.plot(*np.stack([before.T, now.T], axis=1), color="black", linewidth=1.2)
            axes.scatter(
                before[:, 0], before[:, 1], s=30, color="white", edgecolors="black", zorder=3
            )
        _draw_centres(axes, before := now)
        axes.set_title(title, fontsize="medium")
        _name_axes(axes, fit, pair)
        axes.label_outer()
    heading = "Steps of k-means (Lloyd)"
    if len(rows) == len(fit.data_):
        heading += ", with the sum of squares after each"
    figure.suptitle(". ".join(filter(None, [heading, figure.get_suptitle()])), fontsize="medium")


def _lloyd_frames(
    values: Floats, weights: Floats, centres: Floats, iterations: int
) -> list[tuple[str, Ints, Floats]]:
    """The title, labels and centres after each step."""
    labels, k = np.full(len(values), -1), len(centres)
    frames = [("Start", labels, centres)]

    for iteration in range(1, iterations + 1):
        previous, labels = labels, nearest_centres(values, centres)
        if np.array_equal(labels, previous):
            break
        frames.append((f"{iteration}. Assign", labels, centres))
        sizes = np.bincount(labels, weights, k)[:, None]
        sums = np.column_stack([np.bincount(labels, weights * column, k) for column in values.T])
        centres = np.divide(sums, sizes, out=centres.copy(), where=sizes > 0)
        frames.append((f"{iteration}. Move", labels, centres))
    return frames


def _panels(figure: Figure, count: int, **sharing: Any) -> list[Axes]:
    down = -(-count // _PANELS_ACROSS)
    across = -(-count // down)
    figure.set_size_inches(max(6.4, 2.7 * across), 2.4 * down + 0.8)
    panels = figure.subplots(down, across, squeeze=False, **sharing).ravel().tolist()
    for axes in panels:
        axes.locator_params(nbins=4)  # Laying out ticks is most of a small panel's time.
    for spare in panels[count:]:
        spare.remove()
    return list(panels[:count])


def _plane(values: Floats, pair: list[int], spread: bool = True) -> Floats:
    """Two columns; or one, with heights that only keep the points apart."""
    if len(pair) == 2:
        return values[:, pair]
    heights = np.random.default_rng(0).uniform(-1, 1, len(values)) * spread
    return np.column_stack([values[:, pair[0]], heights])


def _name_axes(axes: Axes, fit: KMeans, pair: list[int]) -> None:
    axes.set_xlabel(literal(fit.data_.columns[pair[0]], _LONGEST_NAME))
    if len(pair) == 2:
        axes.set_ylabel(literal(fit.data_.columns[pair[1]], _LONGEST_NAME))
    else:
        axes.set_yticks([])


def _size(points: Floats) -> int:
    return 18 if len(points) <= 500 else 5


def _draw_centres(axes: Axes, centres: Floats) -> None:
    for number, centre in enumerate(centres, start=1):
        style: Any = {"color": cluster_colour(number), "marker": cluster_marker(number)}
        axes.plot(*centre, markersize=10, markeredgecolor="black", zorder=4, **style)


def _legend(fit: KMeans, figure: Figure) -> None:
    cluster_legend(figure, range(1, len(fit.cluster_centers_) + 1))
