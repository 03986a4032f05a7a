"""The test of a mixture against one with a class fewer, by Lo, Mendell and Rubin (2001).

Twice the log-likelihood ratio is referred to a weighted sum of chi-squares (Vuong 1989). As in
Mplus, the weights come from each model's sandwich, where Vuong has its inverse information.
"""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, special

from mixreg.arrays import Floats
from mixreg.errors import InputError
from mixreg.inference.survey import Survey


class Scored(NamedTuple):
    """A model at its maximum: rows x parameters of scores, and the inverse of the information."""

    n_classes: int
    loglik: float
    n_parameters: int
    scores: Floats
    inverse: Floats


def lmr_table(fits: Iterable[Scored], survey: Survey) -> pd.DataFrame:
    """A row for each fit that follows one with a class fewer."""
    tests = {
        f"{null.n_classes} against {larger.n_classes}": _test(null, larger, survey)
        for null, larger in pairwise(fits)
        if larger.n_classes == null.n_classes + 1
    }
    if not tests:
        raise InputError("The model has no fits with K and K + 1 classes to compare.")
    return pd.DataFrame.from_dict(tests, "index")


def _test(null: Scored, larger: Scored, survey: Survey) -> dict[str, float]:
    root = survey.spread(np.hstack([larger.scores, null.scores]))
    first, second = np.split(root, [len(larger.inverse)], axis=1)
    moves = first @ larger.inverse, second @ null.inverse
    sandwiches = linalg.block_diag(moves[0].T @ moves[0], -moves[1].T @ moves[1])
    triangle = np.asarray(np.linalg.qr(root, mode="r"))
    weights = np.linalg.eigvalsh(triangle @ sandwiches @ triangle.T)
    if survey.sampling:  # The weights hold the design effect twice, and the ratio holds it once.
        weights /= (moves[1] * second).sum() / null.n_parameters
    ratio, df = 2 * (larger.loglik - null.loglik), larger.n_parameters - null.n_parameters
    adjusted = ratio / (1 + 1 / (df * math.log(survey.weights.sum())))
    return {
        "LR": ratio,
        "df": df,
        "mean": weights.sum(),
        "sd": math.sqrt(2 * weights @ weights),
        "VLMR_p": upper_tail(weights, ratio),
        "adjusted": adjusted,
        "LMR_p": upper_tail(weights, adjusted),
    }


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
