"""Whether clusters are tighter than the slices of a single cloud."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.assessment.clouds import Cloud
from mixreg.assessment.estimators import Partitioner
from mixreg.assessment.indices import within_squares
from mixreg.compute.parallel import map_threads

N_REFERENCES = 20
CONVINCING = 3.0
"""The least `excess_tightness` that counts as clusters."""


def excess_tightness(
    values: Floats,
    partitions: Sequence[Ints],
    k_means: Any,
    clouds: Iterable[Cloud],
    random: np.random.Generator,
    n_jobs: int | None,
) -> Floats:
    """By how many standard deviations each partition's log(within SS / total SS) lies below that of
    ``k_means`` in structureless ``clouds``: the least over them, until none is convincing."""

    def log_share(table: Floats, numbers: Ints | None = None) -> float:
        numbers = Partitioner(k_means, table)(k_means.n_clusters) if numbers is None else numbers
        share = within_squares(table, numbers) / (len(table) * table.var(axis=0).sum())
        return float(np.log(max(share, 1e-12)))

    observed = np.array([log_share(values, numbers) for numbers in partitions])
    excess = np.full(len(observed), np.inf)
    for cloud in clouds:
        tables = [cloud(random) for _ in range(N_REFERENCES)]
        found = np.array(map_threads(log_share, tables, n_jobs, "Structureless references"))
        excess = np.minimum(excess, (found.mean() - observed) / (found.std(ddof=1) + 1e-9))
        if excess.max() < CONVINCING:
            break
    return excess
