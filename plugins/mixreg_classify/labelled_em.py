"""One Gaussian for each class, under the covariance model that BIC chooses."""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mixreg import CovarianceModel, InputError
from mixreg.arrays import Ints
from mixreg.limits import require_memory
from mixreg.parallel import map_threads, stop_if_cancelled
from mixreg_classify.covariances import REMEDY
from mixreg_gmm.em import NoFit, e_step, m_step, width_of
from mixreg_gmm.problem import Problem
from mixreg_gmm.rows import Rows
from mixreg_gmm.state import Mixture, Moments

_LEAST_GAIN = 1e-5
_WORTH_THREADS = 50_000  # Cells.


@dataclass(frozen=True)
class Choice:
    """The winning model, and the BIC of every model."""

    model: CovarianceModel
    mixture: Mixture
    loglik: float
    bic_table: pd.DataFrame
    differences: list[str]


def choose_model(
    problem: Problem, models: list[CovarianceModel], codes: Ints, *, score_labels: bool
) -> Choice:
    """Fit each model with the labelled rows held in their classes, and take the best BIC.

    The likelihood in the BIC is of the rows with their labels if ``score_labels``, else without.
    """
    g, d, control = int(codes.max()) + 1, problem.d, problem.control
    widths = {width_of(model, d) for model in models}
    require_memory(8 * (len(models) + 30) * g * d * max(widths), "The covariances", REMEDY)
    complete = Rows(problem.filled) if problem.rows.has_gaps else problem.rows
    shares = np.append(np.full(g, 1 / g), 0)
    starts = {width: complete.partition_moments(codes, shares, width) for width in widths}
    held = problem.rows.holding(codes)
    settled = codes.min() >= 0 and not held.has_gaps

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

    def fit(model: CovarianceModel) -> tuple[Mixture | None, float]:
        start = starts[width_of(model, d)]
        try:
            if settled and not score_labels and model.exact is None:
                mixture = m_step(model, start, control)
            else:
                mixture, moments = climb(model, start)
        except NoFit:
            return None, math.nan
        if model.exact is not None and problem.scale is not None:
            with suppress(NoFit):
                further = climb(model.exact, moments)
                if further[1].scores[0] >= moments.scores[0]:
                    mixture, moments = further
        scored = moments if score_labels else e_step(problem.rows, mixture)
        return mixture, float(scored.scores[0])

    threads = control.n_jobs if problem.values.size > _WORTH_THREADS else 1
    fits = map_threads(fit, models, threads, "Fitting mixtures")
    bics = np.array([problem.bic(m, g, each[1]) for m, each in zip(models, fits, strict=True)])
    if np.isnan(bics).all():
        raise InputError(f"No covariance model has a fit: each is singular. {REMEDY}")
    best = len(bics) - 1 - int(np.nanargmax(bics[::-1]))  # In R the later model wins a tie.
    (mixture, loglik), table = fits[best], pd.DataFrame([bics], [g], [m.name for m in models])
    assert mixture is not None
    reasons = {
        "rows with gaps are used": held.has_gaps,
        "VVE is run on to its maximum": problem.scale and models[best].exact,
        "singularity is judged on the data's own scale": control.unit < 1e-6,
    }
    differences = [reason for reason, applies in reasons.items() if applies]
    return Choice(models[best], mixture, loglik, table.rename_axis("G"), differences)
