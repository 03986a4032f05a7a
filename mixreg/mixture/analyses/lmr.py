"""The test of a mixture against one with a class fewer, by Lo, Mendell and Rubin (2001).

They refer twice the log-likelihood ratio to Vuong's weighted sum of chi-squares. That law needs
each model to have one best point, with information of full rank. If the smaller model is true the
larger has neither, and its ratio is the best over all places for the spare class. So the ratio's
distribution is simulated here, and `mplus_table` serves only for comparison.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, special

from mixreg.arrays import Floats
from mixreg.errors import InputError
from mixreg.inference.survey import Survey
from mixreg.mixture.analyses.resampling import Effort, Fit, likelihood_ratio_test
from mixreg.mixture.errors.linearised import Linearised

REPLICATES = 99


class Nested(NamedTuple):
    """One of a series of fits that differ only in their number of classes."""

    fit: Fit
    n_parameters: int
    linearised: Callable[[], Linearised]
    """With the observed information."""


def lmr_table(fits: Iterable[Nested], survey: Survey, effort: Effort) -> pd.DataFrame:
    """Simple samples from the smaller fit give the p-value of the ratio over its design effect."""

    def row(null: Nested, larger: Nested) -> dict[str, float]:
        test = likelihood_ratio_test(null.fit, larger.fit, effort)
        found = _statistics(null, larger, survey.weights.sum())
        if survey.sampling:
            found["scaling"] = _design_effect(null, larger, survey)
            test = replace(test, statistic=test.statistic / found["scaling"])
        return found | {"p": test.p_value}

    return _table(fits, row)


def mplus_table(fits: Iterable[Nested], survey: Survey, n_answered: int) -> pd.DataFrame:
    """Mplus has each model's sandwich where Vuong has its inverse information. It scales sampling
    weights to ``n_answered`` rows, and does not square them in the two models' cross products."""
    if survey.units is not None:
        raise InputError("mplus=True takes no strata or psu. Leave it out.")
    scale = n_answered / survey.weights.sum() if survey.sampling else 1.0
    survey = replace(survey, weights=scale * survey.weights)

    def row(null: Nested, larger: Nested) -> dict[str, float]:
        near = larger.linearised(), null.linearised()
        own = [survey.covariance(each.scores) for each in near]
        cross = near[0].scores.T * survey.weights @ near[1].scores
        first, second = (n.inverse @ b @ n.inverse.T for n, b in zip(near, own, strict=True))
        products = np.block([[own[0], cross], [cross.T, own[1]]])
        weights = np.linalg.eigvals(products @ linalg.block_diag(first, -second)).real / scale**2
        found = _statistics(null, larger, survey.weights.sum(), scale)
        return found | {
            "mean": weights.sum(),
            "sd": math.sqrt(2 * weights @ weights),
            "VLMR_p": upper_tail(weights, found["LR"]),
            "LMR_p": upper_tail(weights, found["adjusted"]),
        }

    return _table(fits, row)


def _table(
    fits: Iterable[Nested], row: Callable[[Nested, Nested], dict[str, float]]
) -> pd.DataFrame:
    tests = {
        f"{k} against {k + 1}": row(null, larger)
        for null, larger in pairwise(fits)
        if larger.fit.model.n_classes == (k := null.fit.model.n_classes) + 1
    }
    if not tests:
        raise InputError("The model has no fits with K and K + 1 classes to compare.")
    return pd.DataFrame.from_dict(tests, "index")


def _statistics(null: Nested, larger: Nested, n: float, scale: float = 1) -> dict[str, float]:
    ratio = 2 * scale * (larger.fit.loglik - null.fit.loglik)
    df = larger.n_parameters - null.n_parameters
    return {"LR": ratio, "df": df, "adjusted": ratio / (1 + 1 / (df * math.log(n)))}


def _design_effect(null: Nested, larger: Nested, survey: Survey) -> float:
    """That of unequal weights, times that of the strata and units on what the further class adds:
    the leading directions of its model's scores, less their regression on the smaller model's.

    The weights' part is Kish's, since a spare class picks its rows by their weights.
    """
    weights = survey.weights
    effect = weights @ weights / weights.sum()
    if survey.units is not None:
        roots = np.sqrt(weights)[:, None]
        known, scores = (each.linearised().scores * roots for each in (null, larger))
        scores /= np.maximum(np.linalg.norm(scores, axis=0), 1e-3)
        further = scores - known @ np.linalg.lstsq(known, scores)[0]
        df = larger.n_parameters - null.n_parameters
        leading = np.linalg.svd(further, full_matrices=False)[0][:, :df]
        effect *= (survey.spread(leading / roots) ** 2).sum() / ((leading * roots) ** 2).sum()
    return float(effect)


def upper_tail(weights: Floats, x: float) -> float:
    """P(Σ weight·χ²₁ > x) for x ≥ 0, by the saddlepoint approximation (Kuonen 1999)."""
    from scipy.optimize import brentq

    if (largest := weights.max()) <= 0:
        return float(x <= 0)
    weights, x = weights / largest, max(x / largest, 1e-9)
    lowest = max(0.5 / min(weights.min(), -1e-300), -len(weights) / x) * (1 - 1e-12)
    t = brentq(lambda t: (weights / (1 - 2 * t * weights)).sum() - x, lowest, 0.5 - 1e-14)
    if abs(t) < 1e-4:  # The limit of the formula at the mean.
        skewness = 8 * (weights**3).sum() / (2 * weights @ weights) ** 1.5
        return float(special.ndtr(-skewness / 6))
    w = math.copysign(math.sqrt(2 * t * x + np.log1p(-2 * t * weights).sum()), t)
    v = t * math.sqrt(2 * ((weights / (1 - 2 * t * weights)) ** 2).sum())
    return float(special.ndtr(-w - math.log(v / w) / w))
