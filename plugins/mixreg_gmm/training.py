"""From `Mclust`'s settings and rows to a finished search, and the attributes that it leaves."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mixreg import InputError
from mixreg.arrays import Bools, Floats, Ints
from mixreg.mixture.starts import tally_maxima
from mixreg.rrandom import random_stream
from mixreg.settings import choice, positive_number, repeats, whole_number
from mixreg_gmm import choices
from mixreg_gmm.em import Control, Fit, full_covariances
from mixreg_gmm.further import Further
from mixreg_gmm.kernels.strips import Strips
from mixreg_gmm.problem import Problem
from mixreg_gmm.safeguards.repeated_values import discount_repeats, discount_rounding
from mixreg_gmm.search import Grid
from mixreg_gmm.starts.starter import INITS

if TYPE_CHECKING:
    from mixreg_gmm.estimator import Mclust

_MOST_ZEROS_KEPT = 10**6


def usable_rows(fit: "Mclust", values: Floats) -> tuple[Strips, Bools | slice]:
    """The rows that enter the likelihood, and which of ``values`` they are."""
    weights = fit.sample_weight_
    if weights is None and not np.isnan(values.min()):
        return Strips(values), slice(None)
    gaps = np.isnan(values)
    used = ~(gaps.any(axis=1) if fit.r_compat else gaps.all(axis=1))
    which = "complete rows" if fit.r_compat and gaps.any() else "rows"
    if weights is not None:
        used &= weights > 0
        weights, which = weights[used], f"{which} with a weight above zero"
        if weights.sum() <= 1:
            raise InputError(
                f"The weights add up to {weights.sum():g}, and they count rows. "
                "If they are a survey's, set sampling_weights=True."
            )
    values = values[used]
    for name, column in zip(fit.data_.columns, values.T, strict=True):
        if not np.fmin.reduce(column, initial=np.inf) < np.fmax.reduce(column, initial=-np.inf):
            raise InputError(
                f"Column {name!r} does not vary among the {len(values)} {which}. Drop it."
            )
    return Strips(values, weights), np.asarray(used)


def problem_of(fit: "Mclust", rows: Strips) -> Problem:
    """The rows under the fit's settings, apart from noise."""
    control = Control(
        positive_number("tol", fit.tol),
        whole_number("max_iter", fit.max_iter),
        equal_proportions=bool(fit.equal_proportions),
        n_jobs=fit.n_jobs,
    )
    names = list(map(str, fit.data_.columns))
    return Problem(rows, control, names=names, r_compat=fit.r_compat, prior=fit.prior)


def rebuilt(fit: "Mclust") -> Problem:
    """A finished fit's rows and settings again, for running more EM on them."""
    problem = problem_of(fit, usable_rows(fit, fit.training_values())[0])
    problem.control = replace(problem.control, noise_volume=fit.noise_volume_ or math.inf)
    if fit.ridged_:
        problem.control = problem.ridged(problem.control) or problem.control
    return problem


def n_starts(fit: "Mclust") -> int | None:
    """The starts for every cell; None for the default search, which spends them where they pay."""
    if fit.n_init is not None:
        return repeats("n_init", fit.n_init)
    return 1 if fit.r_compat or not isinstance(fit.init, str) else None


def searched(fit: "Mclust", problem: Problem, used: Bools | slice) -> Grid:
    """The search, without the components that only describe rounding or repeated rows."""
    criterion, n_init = choice("criterion", fit.criterion, ("BIC", "ICL")), n_starts(fit)

    def search(problem: Problem, wanted: Any, is_whole: bool = False) -> Grid:
        counts = choices.component_counts(fit.n_components, problem.n, problem.noise is not None)
        models = choices.covariance_models(wanted, problem)
        init: str | Ints
        if isinstance(fit.init, str):
            init = choice("init", fit.init, INITS)
        else:
            init = _given_partition(fit, used, counts)
            counts = [int(init.max()) + 1]
        stream = random_stream(fit.random_state)
        grid = Grid(problem, counts, models, stream, init, n_init or 1, criterion, n_init is None)
        if is_whole:
            # If only one column is left, the models that were asked for do not suit it.
            discount_repeats(grid, lambda rest: search(rest, wanted if rest.d > 1 else None))
            discount_rounding(grid)
        if n_init != 1 and not problem.as_in_r:
            grid.refuse_idle()
        if n_init is None:
            Further(grid, fit.n_components is None, stream.generator()).run()
            if is_whole and grid.departures:
                discount_rounding(grid)
                grid.refuse_idle()
        return grid

    return search(problem, fit.models, is_whole=True)


def results(grid: Grid) -> dict[str, Any]:
    """The fitted attributes that a search decides, as plain data."""
    problem, cell = grid.problem, grid.winner
    if cell is None:
        raise InputError(
            f"No model has a fit to these {problem.n:g} rows: {grid.reasons}. "
            'Try fewer components, other models, init="kmeans" or prior=True, and drop any '
            "column that is a combination of others."
        )
    g, with_noise = cell.n_classes, problem.noise is not None
    fit, mixture = grid.fits[g], grid.published(g)
    if fit.model.structure == "full" or g * problem.d**2 <= _MOST_ZEROS_KEPT:
        spread = {"covariances_": full_covariances(mixture)}
    else:
        spread = {"variances_": mixture.covariances[:, :, 0]}
    return {
        "model_name_": fit.model.name,
        "n_components_": g,
        "structure_": fit.model.structure,
        "model_description_": fit.model.description,
        "loglik_": fit.loglik,
        "bic_": cell.criteria["BIC"],
        "icl_": cell.criteria["ICL"],
        "n_parameters_": problem.n_parameters(fit.model, g),
        "n_iter_": fit.n_iter,
        "converged_": fit.converged,
        "n_observations_": problem.n,
        "ridged_": fit.ridged,
        "weights_": mixture.proportions[:g],
        "means_": mixture.means,
        **spread,
        "noise_weight_": float(mixture.proportions[g]) if with_noise else None,
        "noise_volume_": problem.control.noise_volume if with_noise else None,
        "bic_table_": grid.frame("BIC"),
        "icl_table_": grid.frame("ICL"),
        "failures_": grid.failures,
        "maxima_": tally_maxima(_maxima(grid, cell.name, fit) if g else [], problem.resolution),
        "start_moments_": tuple(fit.start or ()),
        "smallest_start_groups_": {
            k: float(starts[0].moments.sizes[:k].min()) for k, starts in grid.starts.items()
        },
        "best_by_count_": {
            k: {
                "model": best.model.name,
                "loglik": best.loglik,
                "n_parameters": problem.n_parameters(best.model, k),
                **dict(zip(("proportions", "means", "covariances"), best.mixture, strict=False)),
            }
            for k, best in grid.fits.items()
        },
    }


def _maxima(grid: Grid, name: str, fit: Fit) -> list[float]:
    """Where the starts of the winner's cell ended, with the winner where it was taken on to."""
    reached = grid.maxima[len(fit.mixture.means), name]
    near = [abs(each - fit.loglik) <= grid.problem.resolution for each in reached]
    others = [each for each, is_near in zip(reached, near, strict=True) if not is_near]
    return [fit.loglik] * max(1, sum(near)) + others


def _given_partition(fit: "Mclust", used: Bools | slice, counts: list[int]) -> Ints:
    groups = np.asarray(fit.init)
    if groups.shape != (len(fit.data_),) or pd.isna(groups).any():
        raise InputError(
            f"init must be one of {', '.join(INITS)}, "
            f"or a group for each of the {len(fit.data_)} rows."
        )
    labels, names = pd.factorize(groups[used], sort=True)
    if fit.n_components is not None and counts != [len(names)]:
        raise InputError(
            f"init has {len(names)} groups, but n_components is {fit.n_components}. "
            "Leave n_components out."
        )
    return labels
