"""The noise component: uniform on a box around the data (Banfield and Raftery 1993)."""

from typing import Any

import numpy as np
import pandas as pd

from mixreg import InputError
from mixreg.arrays import Bools, Floats
from mixreg_gmm.starts.partitions import z_scores

_NEIGHBOURS = 5
_MOST_REFERENCE_ROWS = 2000


def box_volume(values: Floats, weights: Floats | None = None) -> float:
    """The smaller of the boxes along the columns and along the principal components."""
    centred = values - np.average(values, axis=0, weights=weights)
    weighted = centred.T if weights is None else centred.T * weights
    scores = centred @ np.linalg.eigh(weighted @ centred).eigenvectors
    with np.errstate(all="ignore"):
        volume = min(float(np.prod(np.ptp(table, axis=0))) for table in (values, scores))
        flat = np.ptp(scores, axis=0).min() <= 1e-12 * np.ptp(values, axis=0).min()
    if flat or not 0 < volume < np.inf:
        raise InputError(
            "The noise component needs a box around the data, and its volume is 0 or out of "
            "range. Drop columns that are combinations of others, or use standardize=True."
        )
    return volume


def starting_rows(noise: Any, values: Floats, index: pd.Index, used: Bools | slice) -> Bools:
    """The ``used`` rows that start as noise, from a mask, labels of the index, or True."""
    if noise is True:
        return _isolated(values)
    named = np.atleast_1d(np.asarray(noise))
    if named.dtype == bool and named.shape == (len(index),):
        mask = named[used]
    elif named.dtype != bool and pd.Index(named).isin(index).all():
        mask = index.isin(named)[used]
    else:
        raise InputError(
            "noise must be True, one True or False for each row, or labels of the table's index "
            "(for an array, positions from 0)."
        )
    if mask.all() or not mask.any():
        raise InputError("noise must name at least one row, and not every row.")
    return mask


def _isolated(values: Floats) -> Bools:
    """Rows unusually far from their fifth neighbour, after Byers and Raftery (1998)."""
    from scipy.spatial import KDTree

    # Copies count once: a block of them would shrink the spread, and weights equal copies.
    distinct, places = np.unique(values, axis=0, return_inverse=True)
    scores = z_scores(distinct)
    reference = scores[:: 1 + len(scores) // _MOST_REFERENCE_ROWS]
    rank = min(_NEIGHBOURS + 1, len(reference))
    reach = np.log(np.ravel(KDTree(reference).query(scores, [rank])[0]) + 1e-300)
    # The lower half of the distances is free of noise, so it gives the spread.
    low, median = np.quantile(reach, [0.16, 0.5])
    isolated: Bools = reach > median + 2.5 * (median - low)
    isolated[reach.argmax()] = True
    return isolated[places.ravel()]
