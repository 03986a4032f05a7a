"""Whether a table has clusters at all, or is a single cloud that a method has sliced."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from mixreg.arrays import Floats, Ints
from mixreg.assessment.clouds import Cloud
from mixreg.assessment.estimators import Partitioner
from mixreg.assessment.indices import within_squares
from mixreg.compute.parallel import map_threads

N_REFERENCES = 12
CONVINCING = 3.0
"""The least `excess_tightness` that counts as clusters."""
DEEP = 2.0
"""The least `valley_depth` that counts as a valley."""
_WINDOWS = np.linspace(-0.25, 1.25, 31)
_HALF_WINDOW = 1 / 6
_ROWS_PER_COLUMN = 5
"""With fewer, some direction parts any two groups, and a valley along it shows nothing."""


def excess_tightness(
    k_means: Any,
    values: Floats,
    ks: Sequence[int],
    clouds: Iterable[Cloud],
    random: np.random.Generator,
    n_jobs: int | None,
) -> pd.Series:
    """For each k, by how many standard deviations log(within SS / total SS) of ``k_means`` lies
    below its mean in structureless ``clouds``: the least over them, until one is unconvincing."""

    def log_shares(counts: Sequence[int], table: Floats) -> Any:
        partition = Partitioner(k_means, table)
        within = [within_squares(table, partition(k)) for k in counts]
        return np.log(np.maximum(within / (len(table) * table.var(axis=0).sum()), 1e-12))

    counts, observed, excess = np.array(ks), log_shares(ks, values), np.full(len(ks), np.inf)
    for cloud in clouds:
        if not (left := excess >= CONVINCING).any():
            break
        tables = [cloud(random) for _ in range(N_REFERENCES)]
        shares = partial(log_shares, counts[left].tolist())
        found = np.array(map_threads(shares, tables, n_jobs, "Structureless references"))
        scores = (found.mean(axis=0) - observed[left]) / (found.std(axis=0, ddof=1) + 1e-9)
        excess[left] = np.minimum(excess[left], scores)
    return pd.Series(excess, counts)


def valley_depth(values: Floats, numbers: Ints) -> float:
    """How far the rows thin out around the most isolated cluster, in standard errors."""
    groups = [values[numbers == number] for number in np.unique(numbers[numbers > 0])]
    depths = np.full((len(groups), len(groups)), np.inf)
    for i, j in combinations(range(len(groups)), 2):
        depths[i, j] = depths[j, i] = _valley_between(groups[i], groups[j])
    return float(depths.min(axis=1).max())


def _valley_between(one: Floats, other: Floats) -> float:
    """Along Fisher's direction, with the two means at 0 and 1, rows are counted in windows. The
    depth of a window is its shortfall from the lower of the highest counts on its two sides."""
    if len(one) + len(other) < _ROWS_PER_COLUMN * one.shape[1]:
        return 0.0
    start, step = one.mean(axis=0), other.mean(axis=0) - one.mean(axis=0)
    rows = np.vstack([one, other]) - start
    centred = rows - rows.mean(axis=0)
    direction = np.linalg.lstsq(centred, np.repeat([0.0, 1.0], [len(one), len(other)]))[0]
    if step @ direction <= 0:  # The means are the same.
        return 0.0
    places = np.sort(rows @ direction / (step @ direction))
    counts = places.searchsorted(_WINDOWS + _HALF_WINDOW) - places.searchsorted(
        _WINDOWS - _HALF_WINDOW
    )
    rims = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    return float(((rims - counts) / np.sqrt(np.maximum(1, rims + counts))).max())
