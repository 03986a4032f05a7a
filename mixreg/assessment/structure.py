"""Whether a table has clusters at all: are they tighter than those found in a single cloud?

No one kind of cloud will do. Against a normal one, flat or skewed data look clustered; against one
that follows each column, so does a flat cloud that lies diagonally. Clusters must beat them all.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

from mixreg.arrays import Floats
from mixreg.assessment.estimators import Partitioner, standardized
from mixreg.assessment.indices import within_squares
from mixreg.parallel import map_threads

N_REFERENCES = 12
CONVINCING = 3.0
"""The least `excess_tightness` that counts as clusters."""
_FEW_VALUES = 12
_NORMAL_KURTOSIS = 3

Cloud = Callable[[np.random.Generator], Floats]


def excess_tightness(
    k_means: Any, values: Floats, ks: Sequence[int], random: np.random.Generator, n_jobs: int | None
) -> pd.Series:
    """For each k, by how many standard deviations log(within SS / total SS) of ``k_means`` lies
    below its mean in structureless clouds: the least over the kinds of cloud."""

    def log_shares(table: Floats) -> Any:
        partition = Partitioner(k_means, table)
        within = [within_squares(table, partition(k)) for k in ks]
        return np.log(np.maximum(within / (len(table) * table.var(axis=0).sum()), 1e-12))

    observed, scores = log_shares(values), []
    for cloud in (*principal_clouds(values), one_peaked_cloud(values)):
        tables = [cloud(random) for _ in range(N_REFERENCES)]
        found = np.array(map_threads(log_shares, tables, n_jobs, "Structureless references"))
        scores.append((found.mean(axis=0) - observed) / (found.std(axis=0, ddof=1) + 1e-9))
    return pd.Series(np.min(scores, axis=0), list(ks))


def principal_clouds(values: Floats) -> Iterator[Cloud]:
    """A normal cloud along the principal axes, and a uniform one if the data may be flat.

    Their sample covariance is exactly the data's: chance differences in it would swamp the
    differences in shape that are looked for.
    """
    scores, spreads, _ = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
    spreads = spreads[: len(values) - 1]
    shape = len(values), len(spreads)
    yield lambda random: _uncorrelated(random.standard_normal(shape)) * spreads
    # A flat cloud has lighter tails than a normal one, in every direction.
    if len(values) * (scores[:, 0] ** 4).sum() < _NORMAL_KURTOSIS:
        yield lambda random: _uncorrelated(random.random(shape)) * spreads


def one_peaked_cloud(values: Floats) -> Cloud:
    """A normal copula with the data's correlations, and for each column the one-peaked
    distribution that is nearest to its own."""
    n, d = values.shape
    pools = np.column_stack([one_peaked(column) for column in values.T])
    scores = standardized(ndtri(rankdata(values, axis=0) / (n + 1))) / np.sqrt(n - 1)
    if d < n:
        # Ties weaken a correlation, by as much as each column's scores differ from untied ones.
        untied = ndtri(np.arange(1, n + 1) / (n + 1))
        fidelity = untied @ np.sort(scores, axis=0) / np.linalg.norm(untied)
        correlations = scores.T @ scores / np.outer(fidelity, fidelity)
        np.fill_diagonal(correlations, 1)
        variances, axes = np.linalg.eigh(correlations)
        factor = (axes * np.sqrt(variances.clip(0))).T
    else:
        _, spreads, axes = np.linalg.svd(scores, full_matrices=False)
        factor = (spreads[:, None] * axes)[: n - 1]
    factor *= np.sqrt(n) / np.linalg.norm(factor, axis=0)

    def draw(random: np.random.Generator) -> Floats:
        levels = ndtr(_uncorrelated(random.standard_normal((n, len(factor)))) @ factor)
        return np.take_along_axis(pools, np.minimum(levels * n, n - 1).astype(int), axis=0)

    return draw


def _uncorrelated(rows: Floats) -> Floats:
    """Independent columns, moved a little to have mean 0, length 1 and right angles."""
    return np.asarray(np.linalg.qr(rows - rows.mean(axis=0)).Q)


def one_peaked(column: Floats) -> Floats:
    """Sorted values like ``column``'s whose spacings first shrink and then grow (Grenander).

    A rating scale is left as it is: the gaps between its steps are not valleys.
    """
    ordered = np.sort(column)
    spacings = np.diff(ordered)
    if np.count_nonzero(spacings) < _FEW_VALUES:
        return ordered

    def peaked_at(peak: int) -> Floats:
        falling = isotonic_regression(spacings[:peak], increasing=False).x
        steps = np.concatenate([ordered[:1], falling, isotonic_regression(spacings[peak:]).x])
        return np.cumsum(steps)

    candidates = map(peaked_at, np.linspace(1, len(spacings) - 1, 12).astype(int))
    return min(candidates, key=lambda fitted: float(np.abs(fitted - ordered).sum()))
