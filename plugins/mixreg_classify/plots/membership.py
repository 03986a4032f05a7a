"""Plots of class models: distances against their limits, components and powers."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mixreg.arrays import Floats, Ints
from mixreg.data.inputs import as_frame
from mixreg.plots.scatter import cluster_legend, pair_panels, scatter_clusters
from mixreg.plots.style import cluster_colour, literal, rows_to_draw
from mixreg.settings import one_or_several
from mixreg_classify import simca_limits
from mixreg_classify.per_class import class_position
from mixreg_classify.plots.classes import (
    along_columns,
    histograms,
    pair_of_classes,
    training_sample,
)

_LIMIT: Any = {"color": "black", "linestyle": "--", "linewidth": 0.9}


def distances(fit: Any, figure: Figure, classes: Any = None, X: Any = None) -> None:
    """The distance to one class against that to another (Coomans' plot), with the limits.

    The rows of ``X`` are added as black crosses.
    """
    rows, numbers = training_sample(fit, figure)
    chosen = _chosen_models(fit, figure, classes, 4)
    names = "Distance to class " + fit.model_index()
    table, new = fit.class_distances(rows).to_numpy(), _new_rows(figure, X)
    if len(chosen) == 1:
        axes = figure.subplots()
        histograms(axes, table[:, chosen[0]], numbers)
        axes.axvline(fit.limits_[chosen[0]], **_LIMIT)
        axes.set_xlabel(literal(names[chosen[0]]))
        if new is not None:
            _crosses(axes, fit.class_distances(new).to_numpy()[:, [chosen[0]] * 2] * [1, 0])
        return
    for axes, pair in pair_panels(figure, names, chosen):
        scatter_clusters(axes, table[:, pair], numbers)
        if new is not None:
            _crosses(axes, fit.class_distances(new).to_numpy()[:, pair])
        axes.axvline(fit.limits_[pair[0]], **_LIMIT)
        axes.axhline(fit.limits_[pair[1]], **_LIMIT)
        axes.update_datalim([[0, 0], fit.limits_[pair]])


def acceptance(fit: Any, figure: Figure, classes: Any = None, X: Any = None) -> None:
    """For each SIMCA model, Q against T², and the boundary of the rows that it accepts."""
    rows, numbers = training_sample(fit, figure)
    new = _new_rows(figure, X)
    both = [np.dstack([fit.t2(each), fit.q(each)]) for each in (rows, new) if each is not None]
    for axes, m in _panels(figure, _chosen_models(fit, figure, classes, 6)):
        members = numbers == fit.modelled_[m] + 1
        units = both[0][members if members.any() else ..., m].mean(axis=0)
        units[units == 0] = 1
        scatter_clusters(axes, np.log1p(both[0][:, m] / units), numbers)
        if new is not None:
            _crosses(axes, np.log1p(both[1][:, m] / units))
        slopes = np.geomspace(1e-6, 1e9, 3000)
        rays = np.column_stack([np.ones_like(slopes), slopes])
        boundary = np.log1p(rays / simca_limits.over_limits(fit.tests_[m], rays * units)[:, None])
        # The F-test has no limit on T², and a model of full rank none on Q.
        axes.update_datalim([np.where(boundary.max(axis=0) < 10, boundary.max(axis=0), 0)])
        axes.autoscale_view()
        axes.plot(*boundary.T, scalex=False, scaley=False, **_LIMIT)
        axes.set(xlabel="log(1 + T² / mean T²)", ylabel="log(1 + Q / mean Q)")
        axes.set(xlim=(0, None), ylim=(0, None))
        axes.set_title(f"Model of class {literal(fit.model_index()[m])}", size="medium")


def components(fit: Any, figure: Figure) -> None:
    """The cross-validated error of each SIMCA model by its number of components."""
    axes = figure.subplots()
    for m, g in enumerate(fit.modelled_):
        errors = fit.component_errors_.iloc[:, m].dropna()
        axes.plot(errors, ".-", color=cluster_colour(g + 1))
        axes.plot(
            errors.filter([fit.n_components_[m]]), "o", color="black", fillstyle="none", ms=10
        )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="Components (ringed: chosen)", ylabel="Cross-validated squared error")
    axes.set_yscale("log")
    _model_legend(fit, figure)


def power(fit: Any, figure: Figure, classes: Any = None) -> None:
    """Each column's modelling power, and its discriminatory power for the closest two classes."""
    names = fit.model_index()
    panels = figure.subplots(min(2, len(names)), sharex=True, squeeze=False)[:, 0]
    along_columns(panels[0], fit.modelling_power(), [cluster_colour(g + 1) for g in fit.modelled_])
    panels[0].set_ylabel("Modelling power")
    _model_legend(fit, figure)
    if len(names) == 1:
        return
    if classes is None:
        classes = min(combinations(names[:12], 2), key=lambda pair: fit.model_distance(*pair))
    first, second = names[pair_of_classes(names, classes)]
    along_columns(panels[1], fit.discriminatory_power(first, second).to_frame(), ["#444444"])
    panels[1].set_ylabel("Discriminatory power")
    panels[1].set_title(f"Class {literal(first)} against {literal(second)}", size="medium")


def _chosen_models(fit: Any, figure: Figure, classes: Any, most: int) -> list[int]:
    names = fit.model_index()
    if classes is not None:
        return [class_position("classes", c, names) for c in one_or_several("classes", classes)]
    if len(names) > most:
        figure.suptitle(f"The first {most} of {len(names)} class models", fontsize="medium")
    return list(range(min(most, len(names))))


def _panels(figure: Figure, models: list[int]) -> Iterator[tuple[Axes, int]]:
    across = 2 if len(models) == 4 else min(3, len(models))
    down = -(-len(models) // across)
    if len(models) > 1:
        figure.set_size_inches(3.1 * across + 1.3, 3.2 * down)
    for place, m in enumerate(models):
        yield figure.add_subplot(down, across, place + 1), m


def _new_rows(figure: Figure, X: Any) -> Any:
    if X is None:
        return None
    rows: Ints = rows_to_draw(figure, len(X))
    return as_frame(X).iloc[rows] if isinstance(X, pd.DataFrame) else np.asarray(X)[rows]


def _crosses(axes: Axes, points: Floats) -> None:
    axes.scatter(points[:, 0], points[:, 1], s=22, marker="x", color="black", linewidths=0.9)


def _model_legend(fit: Any, figure: Figure) -> None:
    cluster_legend(figure, (fit.modelled_ + 1).tolist(), fit.model_index().tolist(), "Class")
