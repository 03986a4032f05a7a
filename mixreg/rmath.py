"""Arithmetic that must round as R's does, because ties are decided by the last bit."""

import numpy as np
from numpy.typing import NDArray

from mixreg.arrays import Floats

_CELLS_AT_ONCE = 2**16


def extended_sum(values: Floats) -> NDArray[np.longdouble]:
    """Sums down the first axis, in order and in extended precision, as R's ``colSums``.

    Gaps are skipped. The caller rounds, since R divides a mean before it does.
    """
    total = np.zeros(values.shape[1:], np.longdouble)
    step = max(1, _CELLS_AT_ONCE // max(1, total.size))
    for start in range(0, len(values), step):
        rows = values[start : start + step]
        terms = np.where(np.isnan(rows), 0.0, rows).astype(np.longdouble)
        terms[0] += total
        total = terms.cumsum(axis=0)[-1]
    return total


def centre_and_scale(values: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """The column means and standard deviations that R's ``scale`` uses, skipping gaps.

    A weight of 2 counts as two rows.
    """
    observed = ~np.isnan(values)
    counts = observed.sum(axis=0) if weights is None else weights @ observed

    def total(terms: Floats) -> NDArray[np.longdouble]:
        return extended_sum(terms if weights is None else weights[:, None] * terms)

    centre = (total(values) / counts).astype(np.float64)
    squares = total((values - centre) ** 2).astype(np.float64)
    return centre, np.sqrt(squares / np.maximum(1, counts - 1))
