"""The parametric bootstrap test of one mixture against a larger one (McLachlan 1987)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mixreg.arrays import Floats
from mixreg.compute.dask_tasks import map_tasks
from mixreg.errors import InputError
from mixreg.rrandom import Seed, random_stream
from mixreg.settings import repeats

MOST_ATTEMPTS = 50


@dataclass(frozen=True)
class LikelihoodRatioTest:
    """Twice the gain in log-likelihood, and its distribution if the smaller model is true."""

    statistic: float
    replicates: Floats

    @property
    def p_value(self) -> float:
        """(1 + the replicates that reach the statistic) / (1 + the replicates)."""
        return (1 + int((self.replicates >= self.statistic).sum())) / (1 + len(self.replicates))


def bootstrap_lrt(
    null_loglik: float,
    larger_loglik: float,
    replicate: Callable[[np.random.Generator], Any],
    n_replicates: int = 999,
    *,
    batch: int = 1,
    random_state: Seed = 1,
    n_jobs: int | None = None,
    label: str = "Bootstrap test",
) -> LikelihoodRatioTest:
    """Test the null model against the larger one.

    ``replicate(generator)`` simulates a table from the null fit, fits both models to it, and
    returns their log-likelihoods, the null's first. If either is not finite it is called again.
    It may do so for a ``batch`` of tables at once, and return two arrays.
    Each call has a generator of its own, so the result does not depend on ``n_jobs``.
    """
    n_replicates = repeats("The number of replicates", n_replicates)
    seed = int(random_stream(random_state).generator().integers(2**63))

    def draw(first: int) -> Floats:
        generator, wanted = np.random.default_rng([seed, first]), min(batch, n_replicates - first)
        statistics = np.empty(0)
        for _ in range(MOST_ATTEMPTS):
            null, larger = replicate(generator)
            statistics = np.append(statistics, 2 * (larger - null))
            if len(fitted := np.flatnonzero(np.isfinite(statistics))[:wanted]) == wanted:
                return statistics[fitted]
        raise InputError(
            f"{label}: the models could not be fitted to {MOST_ATTEMPTS} simulated tables in a "
            "row. Test fewer classes, or a simpler model."
        )

    drawn = map_tasks(draw, range(0, n_replicates, batch), n_jobs, label)
    return LikelihoodRatioTest(2 * (larger_loglik - null_loglik), np.concatenate(drawn))
