"""One Gaussian for each class, under the covariance model that BIC chooses."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from mixreg import CovarianceModel, InputError
from mixreg.arrays import Floats, Ints
from mixreg.limits import require_memory
from mixreg.parallel import map_threads, stop_if_cancelled
from mixreg_classify.covariances import REMEDY
from mixreg_gmm.describe import LONE_ROW
from mixreg_gmm.em import (
    Fit,
    NoFit,
    e_step,
    fitted,
    full_covariances,
    m_step,
    r_refuses_step,
    run_each,
    width_of,
)
from mixreg_gmm.problem import Problem
from mixreg_gmm.rows import Rows
from mixreg_gmm.state import Mixture, Moments

_LEAST_GAIN = 1e-5
_LEAST_VARIANCE = 1e-13  # In z-scores.
_WORTH_THREADS = 50_000  # Cells.


@dataclass(frozen=True, eq=False)
class Start:
    """Each row's component, or -1 for a row that is divided among them all in ``shares``."""

    codes: Ints
    shares: Floats


@dataclass(frozen=True)
class Choice:
    """The winning model, and the BIC of every model."""

    model: CovarianceModel
    mixture: Mixture
    loglik: float
    n_parameters: int
    bic_table: pd.DataFrame
    differences: list[str]


def choose_model(
    problem: Problem,
    models: list[CovarianceModel],
    codes: Ints,
    *,
    score_labels: bool,
    starts: Sequence[Sequence[Start]] = (),
) -> Choice:
    """Fit each model with the labelled rows held in their classes, and take the best BIC.

    The likelihood in the BIC is of the rows with their labels if ``score_labels``, else without.
    Each model's ``starts`` may have further components, for classes that no label names.
    """
    n_known, d, control = int(codes.max()) + 1, problem.d, problem.control
    starts = starts or [[Start(codes, np.full(n_known, 1 / n_known))]] * len(models)
    g = len(starts[0][0].shares)
    widths = {width_of(model, d) for model in models}
    require_memory(8 * (len(models) + 30) * g * d * max(widths), "The covariances", REMEDY)
    complete = Rows(problem.filled) if problem.rows.has_gaps else problem.rows
    held = problem.rows.holding(codes)
    settled = codes.min() >= 0 and not held.has_gaps
    is_small = problem.values.size <= _WORTH_THREADS

    @cache
    def first_moments(start: Start, width: int) -> Moments:
        return complete.partition_moments(start.codes, np.append(start.shares, 0), width)

    def climb(model: CovarianceModel, moments: Moments) -> tuple[Mixture, Moments]:
        """mclust's loop for labelled data: cold M-steps, until the gain is small."""
        loglik = -math.inf
        for _ in range(control.max_iter):
            stop_if_cancelled()
            mixture = m_step(model, moments, control)
            moments = e_step(held, mixture)
            if settled or not moments.scores[0] - loglik > _LEAST_GAIN:
                break
            loglik = moments.scores[0]
        return mixture, moments

    def goes_on(model: CovarianceModel) -> bool:
        return model.exact is not None and not problem.as_in_r

    @cache
    def first_steps(start: Start, width: int) -> dict[str, Fit | NoFit]:
        alike = [model for model in models if width_of(model, d) == width and not goes_on(model)]
        fits = run_each(alike, None, first_moments(start, width), control)
        return {model.name: fit for model, fit in zip(alike, fits, strict=True)}

    def first_step(model: CovarianceModel, start: Start, width: int) -> Mixture:
        """A small table's steps go in one batch. A large one's are shared among the threads."""
        if is_small:
            return fitted(first_steps(start, width)[model.name]).mixture
        return m_step(model, first_moments(start, width), control)

    def fit_from(model: CovarianceModel, start: Start) -> tuple[Mixture | None, float]:
        width = width_of(model, d)
        try:
            if settled and not score_labels and not goes_on(model):
                mixture = first_step(model, start, width)
            else:
                mixture, moments = climb(model, first_moments(start, width))
        except NoFit:
            return None, math.nan
        if goes_on(model) and model.exact:
            with suppress(NoFit):
                further = climb(model.exact, moments)
                if further[1].scores[0] >= moments.scores[0]:
                    mixture, moments = further
        if g > n_known and _has_collapsed(problem, model, mixture, n_known):
            return None, math.nan
        scored = moments if score_labels else e_step(problem.rows, mixture)
        return mixture, float(scored.scores[0])

    def fit(m: int) -> tuple[Mixture | None, float]:
        runs = [fit_from(models[m], start) for start in starts[m]]
        return max(runs, key=lambda run: -math.inf if run[0] is None else run[1])

    # R charges for a new class's share alone, and not for its mean or covariance.
    counted = n_known if problem.as_in_r else g
    sizes = np.array([problem.n_parameters(model, counted) + g - counted for model in models])
    threads = 1 if is_small else control.n_jobs
    fits = map_threads(fit, range(len(models)), threads, "Fitting mixtures")
    bics = 2 * np.array([loglik for _, loglik in fits]) - sizes * math.log(problem.n)
    if np.isnan(bics).all():
        raise InputError(f"No covariance model has a fit: each is singular. {REMEDY}")
    best = len(bics) - 1 - int(np.nanargmax(bics[::-1]))  # In R the later model wins a tie.
    mixture, loglik = fits[best]
    assert mixture is not None
    corrected = not problem.as_in_r
    reasons = {
        "rows with gaps are used": held.has_gaps,
        "new classes start apart, and BIC counts their parameters": corrected and g > n_known,
        "VVE is run on to its maximum": corrected and models[best].exact,
        LONE_ROW: settled and r_refuses_step(models[best], np.bincount(codes), control),
        "the M-step judges on the data's own scale": control.unit != 1,
    }
    differences = [reason for reason, applies in reasons.items() if applies]
    table = pd.DataFrame(bics[None], pd.Index([g], name="G"), [m.name for m in models])
    return Choice(models[best], mixture, loglik, int(sizes[best]), table, differences)


def _has_collapsed(problem: Problem, model: CovarianceModel, mixture: Mixture, first: int) -> bool:
    """Whether a component from ``first`` on, which has no labelled row, is singular."""
    covariances = full_covariances(mixture)[first:]
    spreads = np.nanstd(problem.values, axis=0)
    if np.linalg.eigvalsh(covariances / spreads / spreads[:, None]).min() < _LEAST_VARIANCE:
        return True
    if problem.scale is None:
        return False
    variances, spherical = covariances.diagonal(axis1=1, axis2=2), model.structure == "spherical"
    return problem.scale.collapsed_column(variances.min(axis=0), spherical) is not None
