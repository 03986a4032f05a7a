"""The families that a column's values allow."""

import numpy as np
import pandas as pd

from mixreg.arrays import Floats
from mixreg.data import variables
from mixreg_families.base import is_count

_FEW_VALUES = 7
_RARE = 0.02
_MOST_COUNTS, _LARGEST_MEAN = 300, 100
"""Whole numbers with more different values, or a larger mean, are measurements."""
_PILED = 0.15
"""If one small count has this share of the rows, a density is no guide to its probability."""


def suitable_families(column: pd.Series, weights: Floats) -> list[str]:
    """The plainest comes first. Every row must be in range, as all are classified."""
    if not variables.holds_numbers(column):
        ordered = isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered
        return ["categorical", "ordinal"] if ordered and column.nunique() > 2 else ["categorical"]
    y = variables.measurements(column)
    used = (weights > 0) & ~np.isnan(y)
    values, places = np.unique(y[used], return_inverse=True)
    counts = np.bincount(places, weights[used])
    least, n_zeros = np.nanmin(y), counts[values == 0].sum()
    of_counts, mean = [], values @ counts / counts.sum()
    if len(values) <= _MOST_COUNTS and mean <= _LARGEST_MEAN and (is_count(y) | np.isnan(y)).all():
        of_counts = ["poisson", "negative-binomial"]
        of_counts += [f"zero-inflated-{name}" for name in of_counts if n_zeros]
    if len(values) <= 2:
        return ["categorical"]
    thins_out = of_counts and counts[-1] < _RARE * counts.sum()
    if len(values) <= min(_FEW_VALUES, counts.sum() // 3):
        return ["categorical", "ordinal", *(of_counts if thins_out and n_zeros else [])]
    # A rating from 0 to 10, or an age in bands: a density would collapse onto its values.
    if len(values) <= min(variables.FEW_VALUES, counts.sum() // 10) and not thins_out:
        return ["categorical", "ordinal", *of_counts]

    positive = ["lognormal", "gamma"] if least >= 0 else []
    densities = ["normal", "t", *positive]
    if n_zeros >= 5 and n_zeros > 3 * counts[values != 0].max():
        densities = [f"zero-inflated-{name}" for name in ("normal", *positive)]
    elif least == 0:
        densities = ["normal", "t", *(f"zero-inflated-{name}" for name in positive)]
    if of_counts and least <= 2 and mean <= 30:
        return of_counts if counts.max() > _PILED * counts.sum() else [*of_counts, "normal"]
    return densities + of_counts
