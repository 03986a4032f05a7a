"""A block of identical rows, which no density describes: BIC would add components without end."""

import numpy as np
import pandas as pd

from mixreg.arrays import Floats, Ints

_LEAST_COPIES = 10
_LEAST_SHARE = 0.05
_TIMES_USUAL = 10


def thin_blocks(values: Floats, weights: Floats | None) -> tuple[Floats, Ints] | None:
    """Weights under which each block counts as an ordinary row, and one row of each block.

    A block holds 5% of the table, and ten times the copies that nine in ten distinct rows have
    at most; the common answer patterns of a questionnaire do not. None if there is no block.
    """
    probe = values[:: 1 + len(values) // 2000, 0]
    if weights is None and len(np.unique(probe)) > (1 - _LEAST_SHARE / 2) * len(probe):
        return None
    keys = pd.util.hash_pandas_object(pd.DataFrame(values, copy=False), index=False)
    kinds = pd.factorize(keys)[0]
    copies = np.bincount(kinds, weights)
    usual = np.quantile(copies, 0.9)
    blocks = copies >= max(_LEAST_COPIES, _LEAST_SHARE * copies.sum(), _TIMES_USUAL * usual)
    if not blocks.any():
        return None
    factors = np.where(blocks, copies[~blocks].max() / copies, 1.0)[kinds]
    first_rows = np.array([np.argmax(kinds == block) for block in np.flatnonzero(blocks)])
    return factors if weights is None else factors * weights, first_rows
