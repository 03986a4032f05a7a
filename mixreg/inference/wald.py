"""Intervals and tests from estimates and their covariance matrix."""

import numpy as np
import pandas as pd
from scipy import special

from mixreg.arrays import Floats

Z_95 = 1.959963984540054  # Φ⁻¹(0.975)
BOUNDARY = 1e-6
"""A probability this close to 0 or 1 counts as being there."""


def critical(df: float | None) -> float:
    """The standard errors on each side of a 95% interval: normal, or Student's on ``df``."""
    return Z_95 if df is None else float(special.stdtrit(df, 0.975))


def interval_table(
    estimates: Floats, errors: Floats, index: pd.Index, df: float | None = None
) -> pd.DataFrame:
    """Estimates with standard errors and 95% intervals: normal, or Student's on ``df``."""
    margin = critical(df) * errors
    columns = {"estimate": estimates, "se": errors}
    return pd.DataFrame(columns | {"lower": estimates - margin, "upper": estimates + margin}, index)


def probability_bounds(estimates: Floats, margins: Floats) -> Floats:
    """The lower and the upper, symmetric in the log-odds; NaN at or beyond 0 and 1."""
    inside = np.where((estimates > BOUNDARY) & (estimates < 1 - BOUNDARY), estimates, np.nan)
    moves = np.outer([-1, 1], margins / (inside * (1 - inside)))
    return np.asarray(special.expit(special.logit(inside) + moves))


def two_sided_p(estimates: Floats, errors: Floats, df: float | None = None) -> Floats:
    """The p-values for the hypotheses that each is zero: normal, or Student's on ``df``."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = -np.abs(estimates / errors)
    return np.asarray(2 * (special.ndtr(ratios) if df is None else special.stdtr(df, ratios)))


def wald_test(estimates: Floats, covariance: Floats, df: float | None = None) -> dict[str, float]:
    """The test that all of ``estimates`` are zero: chi-squared, or with a survey's ``df`` the
    adjusted F (Korn and Graubard 1990)."""
    errors = standard_errors(covariance)
    statistic = np.nan
    if errors.size and (errors > 0).all():
        z, correlation = estimates / errors, covariance / np.outer(errors, errors)
        statistic = float(z @ np.linalg.pinv(correlation, hermitian=True) @ z)
    p = special.chdtrc(q := len(estimates), statistic)
    if df is not None and q:
        p = special.fdtrc(q, df - q + 1, statistic * (df - q + 1) / (df * q))
    return {"Wald": statistic, "df": q, "p": float(p)}


def holm(p: Floats) -> Floats:
    """The p-values, corrected for their number by Holm's method."""
    order, corrected = np.argsort(p), np.empty(len(p))
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(corrected, 1)


def standard_errors(covariance: Floats) -> Floats:
    """The roots of the diagonal, which rounding may have left just below zero."""
    return np.asarray(np.sqrt(np.maximum(np.diag(covariance), 0)))
