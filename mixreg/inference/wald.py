"""Intervals and tests from estimates and their covariance matrix."""

import numpy as np
import pandas as pd
from scipy import special

from mixreg.arrays import Floats

Z_95 = 1.959963984540054  # Φ⁻¹(0.975)


def interval_table(
    estimates: Floats, errors: Floats, index: pd.Index, df: float | None = None
) -> pd.DataFrame:
    """Estimates with standard errors and 95% intervals: normal, or Student's on ``df``."""
    margin = (Z_95 if df is None else special.stdtrit(df, 0.975)) * errors
    columns = {"estimate": estimates, "se": errors}
    return pd.DataFrame(columns | {"lower": estimates - margin, "upper": estimates + margin}, index)


def two_sided_p(estimates: Floats, errors: Floats, df: float | None = None) -> Floats:
    """The p-values for the hypotheses that each is zero: normal, or Student's on ``df``."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = -np.abs(estimates / errors)
    return np.asarray(2 * (special.ndtr(ratios) if df is None else special.stdtr(df, ratios)))


def wald_test(estimates: Floats, covariance: Floats) -> dict[str, float]:
    """The chi-squared test that all of ``estimates`` are zero."""
    errors = standard_errors(covariance)
    statistic = np.nan
    if errors.size and (errors > 0).all():
        z, correlation = estimates / errors, covariance / np.outer(errors, errors)
        statistic = float(z @ np.linalg.pinv(correlation, hermitian=True) @ z)
    return {
        "Wald": statistic,
        "df": len(estimates),
        "p": float(special.chdtrc(len(estimates), statistic)),
    }


def standard_errors(covariance: Floats) -> Floats:
    """The roots of the diagonal, which rounding may have left just below zero."""
    return np.asarray(np.sqrt(np.maximum(np.diag(covariance), 0)))
