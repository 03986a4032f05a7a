"""Pictures of how a mixture was found: the criterion over the grid, and EM step by step."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mixreg import InputError
from mixreg.plots.contenders import show_contenders
from mixreg.plots.scatter import chosen_columns, scatter_clusters
from mixreg.plots.style import cluster_colour, cluster_marker, literal, rows_to_draw
from mixreg.settings import whole_numbers
from mixreg_gmm.em import fitted
from mixreg_gmm.estimator import Mclust
from mixreg_gmm.kernels.strips import Strips
from mixreg_gmm.plots.components import Components, row_weights
from mixreg_gmm.problem import Refused
from mixreg_gmm.state import Moments
from mixreg_gmm.training import rebuilt

_MOST_PANELS = 9


def draw_bic(fit: Mclust, figure: Figure, zoom: bool = True) -> None:
    """A curve of BIC for each model, with the best cell ringed. ``zoom`` shows the contenders."""
    _draw_criterion(figure, fit.bic_table_, "BIC", zoom)


def draw_icl(fit: Mclust, figure: Figure, zoom: bool = True) -> None:
    """`draw_bic`, for ICL."""
    _draw_criterion(figure, fit.icl_table_, "ICL", zoom)


def _draw_criterion(figure: Figure, table: pd.DataFrame, name: str, zoom: bool) -> None:
    axes = figure.subplots()
    for number, (model, curve) in enumerate(table.items(), start=1):
        axes.plot(
            curve,
            color=cluster_colour(number),
            marker=cluster_marker(number),
            markersize=5,
            linewidth=1.2,
            linestyle="--" if "I" in str(model) else "-",
            label=literal(model),
        )
    best = table.max(axis=1)
    axes.plot(best.nlargest(1), "o", markersize=14, color="#222222", fillstyle="none")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="number of components", ylabel=f"{name} (higher is better)")
    floor = show_contenders(axes, table, higher_is_better=True) if zoom else -np.inf
    peaks = table.max().reset_index(drop=True).sort_values(ascending=False, kind="stable")
    leaders = [axes.lines[place] for place in peaks.index[peaks >= floor]]
    labels = [line.get_label() for line in leaders]
    figure.legend(leaders, labels, loc="outside right upper", title="Model,\nbest first")


def draw_iterations(
    fit: Mclust, figure: Figure, columns: Any = None, iterations: Any = None
) -> None:
    """The chosen fit after each of ``iterations``: by default all, or nine that span the run."""
    if not fit.n_components_:
        raise InputError("The fit is noise alone, so EM took no steps.")
    if not fit.n_iter_:
        raise InputError("R's object does not hold the start of EM. Fit the rows here instead.")
    if iterations is None:
        spaced = np.geomspace(1, fit.n_iter_, _MOST_PANELS).round().astype(int)
        iterations = np.maximum(spaced, np.arange(1, _MOST_PANELS + 1)).clip(max=fit.n_iter_)
    steps = whole_numbers("iterations", iterations)
    names, rows = fit.data_.columns, rows_to_draw(figure, len(fit.data_))
    chosen = chosen_columns(figure, names, columns, 2)[:2]
    values = fit.training_values()[rows]
    points = fit.to_data_units(values)[:, chosen]
    problem, start = rebuilt(fit), Moments(*fit.start_moments_)
    model = fit.covariance_model()

    across = min(3, len(steps))
    down = -(-len(steps) // across)
    figure.set_size_inches(3 * across + 0.5, 2.7 * down + 0.5)
    grid = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False)
    for axes in grid.flat[len(steps) :]:
        axes.remove()
    for axes, step in zip(grid.flat, steps, strict=False):
        [then] = problem.fit_each([model], start, replace(problem.control, max_iter=step))
        then = then.fit if isinstance(then, Refused) else fitted(then)
        components = Components.of(fit, chosen, then.mixture)
        numbers = Strips(values).classify(then.mixture)[0] + 1
        if len(chosen) == 1:
            components.draw_curves(axes, points[:, 0], row_weights(fit, rows), numbers)
        else:
            scatter_clusters(axes, points, numbers, 9)
            components.draw_ellipses(axes)
            axes.set_ylabel(literal(names[chosen[1]]))
        axes.set_xlabel(literal(names[chosen[0]]))
        axes.set_title(f"Iteration {then.n_iter}: ℓ = {then.loglik:.6g}", fontsize="medium")
        axes.label_outer()
