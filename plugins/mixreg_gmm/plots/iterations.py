"""EM step by step, for teaching."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mixreg import InputError
from mixreg.plots.scatter import chosen_columns, scatter_clusters
from mixreg.plots.style import literal, rows_to_draw
from mixreg.settings import choice, whole_numbers
from mixreg_gmm.em import Fit, fitted, width_of
from mixreg_gmm.estimator import Mclust
from mixreg_gmm.kernels.strips import Strips
from mixreg_gmm.plots.components import Components, row_weights
from mixreg_gmm.problem import Problem, Refused
from mixreg_gmm.state import Moments
from mixreg_gmm.training import rebuilt

_PANELS = 6
_ONE_ROW_IN = 4


def draw_iterations(
    fit: Mclust, figure: Figure, columns: Any = None, iterations: Any = None, start: str = "rough"
) -> None:
    """The chosen model after each of ``iterations``: by default, six that span the climb.

    The fit's own start, ``start="own"``, is mostly so good that EM has little left to do.
    """
    if not fit.n_components_:
        raise InputError("The fit is noise alone, so EM took no steps.")
    is_rough = choice("start", start, ("rough", "own")) == "rough"
    if not is_rough and not fit.n_iter_:
        raise InputError("R's object does not hold the start of EM. Fit the rows here instead.")
    names, rows = fit.data_.columns, rows_to_draw(figure, len(fit.data_))
    chosen = chosen_columns(figure, names, columns, 2)[:2]
    values = fit.training_values()[rows]
    points = fit.to_data_units(values)[:, chosen]
    problem, model = rebuilt(fit), fit.covariance_model()
    moments = _rough_start(fit, problem) if is_rough else Moments(*fit.start_moments_)

    @cache
    def after(step: int) -> Fit:
        [then] = problem.fit_each([model], moments, replace(problem.control, max_iter=step))
        return then.fit if isinstance(then, Refused) else fitted(then)

    steps = (
        _spanning(after, fit.max_iter)
        if iterations is None
        else whole_numbers("iterations", iterations)
    )
    if is_rough:
        remarks = [
            f"EM from a rough start (the fit has ℓ = {fit.loglik_:.6g})",
            figure.get_suptitle(),
        ]
        figure.suptitle(". ".join(filter(None, remarks)), fontsize="medium")
    across = min(3, len(steps))
    down = -(-len(steps) // across)
    figure.set_size_inches(3 * across + 0.5, 2.7 * down + 0.5)
    grid = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False)
    for axes in grid.flat[len(steps) :]:
        axes.remove()
    for axes, then in zip(grid.flat, map(after, steps), strict=False):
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


def _rough_start(fit: Mclust, problem: Problem) -> Moments:
    """A few rows of each cluster are in it, and the rest are shared, so the components overlap."""
    rows = Strips(problem.filled, problem.weights)
    labels, known = rows.classify(fit.mixture())[0], np.full(len(rows), -1)
    for k in range(fit.n_components_):
        known[np.flatnonzero(labels == k)[::_ONE_ROW_IN]] = k
    shares = np.append(fit.weights_, fit.noise_weight_ or 0)
    return rows.partition_moments(known, shares, width_of(fit.covariance_model(), problem.d))


def _spanning(after: Callable[[int], Fit], max_iter: int) -> list[int]:
    """The first and last iterations, and those between that share the gain in ℓ most evenly."""
    last = after(max_iter)
    steps = [1]
    for level in np.linspace(after(1).loglik, last.loglik, _PANELS)[1:-1]:
        later = range(steps[-1] + 1, last.n_iter)
        steps += later[bisect_left(later, level, key=lambda step: after(step).loglik) :][:1]
    return sorted({*steps, last.n_iter})
