"""Plots of the classes in the space of the variables, and of discriminant functions."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from mixreg import InputError
from mixreg.arrays import Floats, Ints
from mixreg.plots.scatter import chosen_columns, cluster_legend, pair_panels, scatter_clusters
from mixreg.plots.style import cluster_colour, literal, rows_to_draw
from mixreg.settings import one_or_several
from mixreg_classify.per_class import class_position

_MOST_BARS = 30
_GRID = 200


def training_sample(fit: Any, figure: Figure) -> tuple[pd.DataFrame, Ints]:
    """The training rows to draw, and their classes from 1 (0 for no label). Adds the legend."""
    rows = rows_to_draw(figure, len(fit.data_))
    names = fit.class_index().tolist()
    if fit.class_codes_.min() < 0:
        names.insert(0, "no label")
    cluster_legend(figure, range(len(fit.classes_) + 1)[-len(names) :], names, "Class")
    return fit.training_table().iloc[rows], fit.class_codes_[rows] + 1


def pair_of_classes(names: pd.Index, classes: Any) -> list[int]:
    """The positions of the two ``classes`` among ``names``."""
    wanted = one_or_several("classes", classes)
    pair = [class_position("classes", each, names) for each in wanted]
    if len(pair) != 2 or pair[0] == pair[1]:
        raise InputError(f"classes must name two different classes, not {classes!r}.")
    return pair


def histograms(axes: Axes, values: Floats, numbers: Ints) -> None:
    """One histogram for each class, on common bins."""
    values, numbers = values[~np.isnan(values)], numbers[~np.isnan(values)]
    bins = np.histogram_bin_edges(values, 30).tolist()
    for number in np.unique(numbers):
        colour = cluster_colour(number)
        axes.hist(values[numbers == number], bins, histtype="stepfilled", color=colour, alpha=0.6)
    axes.set_ylabel("Rows")


def along_columns(axes: Axes, table: pd.DataFrame, colours: list[str]) -> None:
    """Bars for each of a few data columns (the table's rows), or curves along a spectrum."""
    names, count = [literal(name) for name in table.index], table.shape[1]
    places = np.arange(len(names))
    for c, colour in enumerate(colours):
        if len(names) <= _MOST_BARS:
            shift = 0.8 * ((c + 0.5) / count - 0.5)
            axes.bar(places + shift, table.iloc[:, c], 0.8 / count, color=colour)
        else:
            axes.plot(places, table.iloc[:, c], color=colour, linewidth=1)
    step = 1 if len(names) <= _MOST_BARS else len(names) // 8
    axes.set_xticks(places[::step], names[::step], rotation=40, ha="right")
    axes.axhline(0, color="black", linewidth=0.6)


def classes(fit: Any, figure: Figure, columns: Any = None) -> None:
    """The training rows on pairs of the variables. Rings mark those that the fit gets wrong."""
    rows, numbers = training_sample(fit, figure)
    names = pd.Index(fit.variables_)
    chosen = chosen_columns(figure, names, columns, 4)
    _pairs(figure, fit.variables_of(rows), names, chosen, numbers, _wrong(fit, rows, numbers))


def coordinates(fit: Any, figure: Figure) -> None:
    """The training rows on the first two discriminant coordinates."""
    rows, numbers = training_sample(fit, figure)
    scores = np.asarray(fit.transform(rows))[:, :2]
    names = pd.Index([f"LD{k + 1} ({share:.1%})" for k, share in enumerate(fit.trace_shares_)])
    chosen = list(range(scores.shape[1]))
    _pairs(figure, scores, names, chosen, numbers, _wrong(fit, rows, numbers))


def regions(fit: Any, figure: Figure) -> None:
    """The class that is predicted at each point, for one or two variables."""
    if len(fit.variables_) > 2:
        raise InputError("Regions are drawn for one or two variables. Fit two, or use pca=2.")
    rows, numbers = training_sample(fit, figure)
    values = fit.variables_of(rows)
    low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
    edges = list((low + np.outer(np.linspace(-0.05, 1.05, _GRID), high - low)).T)
    mesh = np.column_stack([each.ravel() for each in np.meshgrid(*edges)])
    _pairs(figure, values, pd.Index(fit.variables_), list(range(len(edges))), numbers)
    axes, n_classes = figure.axes[-1], len(fit.classes_)
    axes.imshow(
        fit.class_codes_at(mesh).reshape(-1, _GRID),
        ListedColormap([cluster_colour(g + 1) for g in range(n_classes)]),
        vmin=-0.5,
        vmax=n_classes - 0.5,
        alpha=0.18,
        aspect="auto",
        origin="lower",
        interpolation="nearest",
        extent=(*edges[0][[0, -1]], *(edges[1][[0, -1]] if edges[1:] else axes.get_ylim())),
    )


def function_scores(fit: Any, figure: Figure, classes: Any = None) -> None:
    """The scores of two classes (by default the closest two) on their discriminant function."""
    pair = _two_classes(fit, classes)
    function = fit.discriminant_function(*fit.classes_[pair])
    members = np.isin(fit.class_codes_, pair)
    axes = figure.subplots()
    histograms(axes, function.scores.to_numpy()[members], fit.class_codes_[members] + 1)
    axes.axvline(function.threshold, color="black", linestyle="--", linewidth=1)
    axes.set_xlabel("Discriminant score (dashed: equal probability)")
    cluster_legend(figure, [g + 1 for g in pair], fit.class_index()[pair].tolist(), "Class")


def function_weights(fit: Any, figure: Figure, classes: Any = None) -> None:
    """The weight of each column in the discriminant function of two classes."""
    pair = _two_classes(fit, classes)
    weights = fit.discriminant_function(*fit.classes_[pair]).weights
    axes = figure.subplots()
    along_columns(axes, weights.to_frame(), [cluster_colour(1)])
    first, second = map(literal, fit.class_index()[pair])
    axes.set_ylabel("Weight")
    axes.set_title(f"Above zero favours class {first}, below zero class {second}", size="medium")


def _two_classes(fit: Any, classes: Any) -> list[int]:
    if classes is not None:
        return pair_of_classes(fit.class_index(), classes)
    means = fit.means_ @ fit.scaling_
    first, second = np.triu_indices(len(means), 1)
    closest = np.square(means[first] - means[second]).sum(axis=1).argmin()
    return [int(first[closest]), int(second[closest])]


def _wrong(fit: Any, rows: pd.DataFrame, numbers: Ints) -> Any:
    if hasattr(fit, "n_neighbors_"):
        return None  # Each training row would vote for itself.
    return (fit.class_codes_at(fit.variables_of(rows)) != numbers - 1) & (numbers > 0)


def _pairs(
    figure: Figure,
    values: Floats,
    names: pd.Index,
    chosen: list[int],
    numbers: Ints,
    wrong: Any = None,
) -> None:
    if len(chosen) == 1:
        axes = figure.subplots()
        histograms(axes, values[:, chosen[0]], numbers)
        axes.set_xlabel(literal(names[chosen[0]]))
        return
    wrong = np.zeros(len(values), bool) if wrong is None else wrong
    for axes, pair in pair_panels(figure, names, chosen):
        scatter_clusters(axes, values[:, pair], numbers)
        x, y = values[wrong][:, pair].T
        axes.scatter(x, y, s=60, c="none", edgecolors="black", linewidths=0.7)
    if wrong.any():
        caption = f"Rings mark the errors on the training rows. {figure.get_supxlabel()}"
        figure.supxlabel(caption, fontsize="small")
