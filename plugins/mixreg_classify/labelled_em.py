"""One Gaussian for each class, under the covariance model that BIC chooses."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from mixreg import CovarianceModel, InputError
from mixreg.arrays import Floats, Ints
from mixreg.compute.parallel import map_threads
from mixreg.limits import require_memory
from mixreg.mixture.em import NoFit, em
from mixreg.mixture.search import Cell, Search
from mixreg_classify.covariances import REMEDY
from mixreg_gmm.describe import LONE_ROW
from mixreg_gmm.em import (
    Fit,
    e_step,
    fitted,
    full_covariances,
    m_step,
    r_refuses_step,
    run_each,
    width_of,
)
from mixreg_gmm.kernels.strips import Strips
from mixreg_gmm.model import Gaussians
from mixreg_gmm.problem import Problem
from mixreg_gmm.state import Moments, Parameters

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

    model_name: str
    mixture: Parameters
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
    starts: Mapping[int, Sequence[Sequence[Start]]] | None = None,
) -> Choice:
    """Fit each model with the labelled rows held in their classes, and take the best BIC.

    The likelihood in the BIC is of the rows with their labels if ``score_labels``, else without.
    ``starts`` has each model's for each number of classes, which no label need name.
    """
    n_known, d, control = int(codes.max()) + 1, problem.d, problem.control
    starts, by_labels = starts or {n_known: []}, [Start(codes, np.full(n_known, 1 / n_known))]
    width = max(width_of(model, d) for model in models)
    require_memory(8 * (len(models) + 30) * max(starts) * d * width, "The covariances", REMEDY)
    complete = Strips(problem.filled) if problem.rows.has_gaps else problem.rows
    held, on_one_thread = problem.rows.holding(codes), replace(control, n_jobs=1)
    settled = codes.min() >= 0 and not held.has_gaps
    is_small = problem.values.size <= _WORTH_THREADS

    @cache
    def first_moments(start: Start, width: int) -> Moments:
        return complete.partition_moments(start.codes, np.append(start.shares, 0), width)

    @cache
    def first_steps(start: Start, width: int) -> dict[str, Fit | NoFit]:
        """A small table's M-steps go in one batch. A large one's are shared among the threads."""
        alike = [
            model
            for model in models
            if width_of(model, d) == width and (problem.as_in_r or not model.exact)
        ]
        fits = run_each(alike, None, first_moments(start, width), control)
        return {model.name: fit for model, fit in zip(alike, fits, strict=True)}

    def climb(model: CovarianceModel, moments: Moments) -> Any:
        """mclust's EM for labelled data: cold M-steps, until the gain is small."""
        steps: Any = Gaussians(held, model, len(moments.centres), on_one_thread)
        most, first = 0 if settled else control.max_iter - 1, steps.m_step(moments)
        return em(steps, first, most, lambda old, new: new.loglik - old.loglik <= _LEAST_GAIN)[1]

    def fit_from(model: CovarianceModel, start: Start) -> tuple[Parameters, float]:
        moments = first_moments(start, width := width_of(model, d))
        exact = model if problem.as_in_r else model.exact or model
        if settled and not score_labels and exact is model:
            if is_small:
                mixture = fitted(first_steps(start, width)[model.name]).mixture
            else:
                mixture = m_step(model, moments, control)
            return mixture, float(e_step(problem.rows, mixture).scores[0])
        end = climb(model, moments)
        with suppress(NoFit):
            if exact is not model and (further := climb(exact, end.stats)).loglik >= end.loglik:
                end = further
        if len(start.shares) > n_known and _has_collapsed(problem, model, end.point, n_known):
            raise NoFit("a new class collapsed")
        return end.point, end.loglik if score_labels else float(
            e_step(problem.rows, end.point).scores[0]
        )

    def cell(place: tuple[int, int]) -> Cell[Parameters]:
        (g, m), runs = place, []
        for start in starts[g][m] if starts[g] else by_labels:
            with suppress(NoFit):
                runs.append(fit_from(models[m], start))
        if not runs:
            return Cell(g, models[m].name, failure="singular")
        mixture, loglik = max(runs, key=lambda run: run[1])
        # R charges for a new class's share alone, and not for its mean or covariance.
        counted = n_known if problem.as_in_r else g
        size = problem.n_parameters(models[m], counted) + g - counted
        criteria = {"loglik": loglik, "size": size, "BIC": 2 * loglik - size * math.log(problem.n)}
        # In R the later model wins a tie.
        return Cell(g, models[m].name, mixture, (-criteria["BIC"], g, -m), criteria)

    search, places = Search[Parameters](), list(product(starts, range(len(models))))
    threads = 1 if is_small else control.n_jobs
    search.keep(map_threads(cell, places, threads, "Fitting mixtures"))
    if (best := search.winner) is None or best.fit is None:
        raise InputError(f"No covariance model has a fit: each is singular. {REMEDY}")
    names, corrected = [model.name for model in models], not problem.as_in_r
    model, has_new = models[names.index(best.name)], best.n_classes > n_known
    reasons = {
        "rows with gaps are used": held.has_gaps,
        "new classes start apart, and BIC counts their parameters": corrected and has_new,
        "VVE is run on to its maximum": corrected and model.exact,
        LONE_ROW: settled and r_refuses_step(model, np.bincount(codes), control),
        "the M-step judges on the data's own scale": control.unit != 1,
    }
    differences = [reason for reason, applies in reasons.items() if applies]
    table = pd.DataFrame(search.table("BIC", [*starts], names), pd.Index(starts, name="G"), names)
    loglik, size = best.criteria["loglik"], int(best.criteria["size"])
    return Choice(best.name, best.fit, loglik, size, table, differences)


def _has_collapsed(
    problem: Problem, model: CovarianceModel, mixture: Parameters, first: int
) -> bool:
    """Whether a component from ``first`` on, which has no labelled row, is singular."""
    covariances = full_covariances(mixture)[first:]
    spreads = np.nanstd(problem.values, axis=0)
    if np.linalg.eigvalsh(covariances / spreads / spreads[:, None]).min() < _LEAST_VARIANCE:
        return True
    if problem.scale is None:
        return False
    variances, spherical = covariances.diagonal(axis1=1, axis2=2), model.structure == "spherical"
    return problem.scale.collapsed_column(variances.min(axis=0), spherical) is not None
