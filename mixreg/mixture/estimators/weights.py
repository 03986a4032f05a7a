"""Whether weights count rows, or come from a survey's design."""

import math

import numpy as np
import pandas as pd

from mixreg.arrays import Floats
from mixreg.data.variables import MOST_CATEGORIES
from mixreg.errors import InputError

_MANY_ROWS, _LARGE_COUNT = 30, 10


def counted(
    weights: Floats, sampling_weights: bool | None, table: pd.DataFrame
) -> tuple[Floats, bool]:
    """The weights as the likelihood counts them, and whether they are sampling weights.

    Those are scaled to a mean of 1. If ``sampling_weights`` is None, fractions are sampling
    weights and whole numbers are counts. But a tally of many rows has some rare ones, unless it
    is a cross-table of a few categories: whole numbers without that mark are refused.
    """
    if sampling_weights is None:
        given = weights[weights > 0]
        sampling_weights = bool((given != np.round(given)).any())
        large = len(given) >= _MANY_ROWS and np.quantile(given, 0.1) >= _LARGE_COUNT
        if large and not sampling_weights and not _is_cross_table(table):
            raise InputError(
                f"The {len(given):,} weights are whole numbers from {given.min():,.0f} to "
                f"{given.max():,.0f}, like a survey's. Set sampling_weights=True if they are, or "
                f"sampling_weights=False if they count {given.sum():,.0f} observations."
            )
    if sampling_weights:
        return np.asarray(weights / weights[weights > 0].mean()), True
    return weights, False


def _is_cross_table(table: pd.DataFrame) -> bool:
    sizes = table.nunique(dropna=False).tolist()
    return max(sizes) <= MOST_CATEGORIES and len(table) <= math.prod(sizes) <= 4 * len(table)
