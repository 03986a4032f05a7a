"""The start that R's table of BIC carries, from which ``Mclust(x, x = table)`` fits again."""

from typing import Any

import numpy as np

from mixreg import RRandom
from mixreg.arrays import Floats, Ints
from mixreg.r_objects import RObject
from mixreg.settings import is_whole
from mixreg_gmm.estimator import Mclust
from mixreg_gmm.starts.agglomeration import agglomerate
from mixreg_gmm.starts.noise import starting_rows
from mixreg_gmm.starts.partitions import scaled_svd
from mixreg_gmm.starts.starter import SUBSET_ROWS

_ROWS_PER_COLUMN = 10


def initialization(fit: Mclust, values: Floats, complete: Any) -> dict[str, Any]:
    """A tree over ``values``, the ``complete`` rows, or over a subset of them that is not noise.

    It is R's own if the fit began as R does. Otherwise its cut is the fit's clusters, from which
    R's EM climbs to the same maximum.
    """
    (n, d), labels = values.shape, fit.labels_[complete]
    seed: Any = fit.random_state if is_whole(fit.random_state) else None
    use = fit.init.upper() if isinstance(fit.init, str) else None
    is_repeatable = fit.n_iter_ and (n <= SUBSET_ROWS or seed is not None)
    as_in_r = fit.r_compat and is_repeatable and use in ("SVD", "VARS") and (fit.n_init or 1) == 1
    noise = labels < 0
    if fit.noise_weight_ is not None and (as_in_r or not noise.any()):
        noise = starting_rows(fit.noise, values, fit.data_.index, complete)
    rows = np.arange(n)
    if n > SUBSET_ROWS:
        rows = RRandom(1 if seed is None else seed).sample(n, SUBSET_ROWS) - 1
        if not as_in_r:  # A small cluster needs enough rows for its covariance.
            some = (np.flatnonzero(labels == k)[: _ROWS_PER_COLUMN * d] for k in np.unique(labels))
            rows = np.union1d(rows, np.concatenate(list(some)))
    rows = rows[~noise[rows]]
    start: dict[str, Any] = {
        "hcPairs": None,
        "subset": rows + 1 if n > SUBSET_ROWS else None,
        "noise": np.flatnonzero(noise) + 1 if noise.any() else None,
    }
    if len(rows) > 1 and (d > 1 or not as_in_r):  # R starts one column from its quantiles.
        scores = values[rows] if use == "VARS" else scaled_svd(values[rows])
        merges = agglomerate(scores, ward=n <= d or not as_in_r)
        merges = merges if as_in_r else _through(labels[rows], merges, scores)
        own = {"initialPartition": np.arange(1, len(rows) + 1), "class": "hc"}
        start["hcPairs"] = RObject(merges.T + 1, own)
    return start


def _through(labels: Ints, merges: Ints, scores: Floats) -> Ints:
    """The tree's merges within each cluster, and then those of the clusters' means."""
    # For each branch, the first row that it has of each cluster.
    branches = [{label: row} for row, label in enumerate(labels.tolist())]
    within = []
    for kept, absorbed in merges.tolist():
        for label, row in branches[absorbed].items():
            first, second = sorted([row, branches[kept].get(label, row)])
            branches[kept][label] = first
            if first != second:
                within.append((first, second))
    firsts = np.sort(list(branches[0].values()))
    means = np.array([scores[labels == labels[row]].mean(axis=0) for row in firsts])
    return np.concatenate(
        [np.array(within, np.int64).reshape(-1, 2), firsts[agglomerate(means, True)]]
    )
