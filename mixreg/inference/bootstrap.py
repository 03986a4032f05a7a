"""The parametric bootstrap test of one mixture against a larger one (McLachlan 1987)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mixreg.arrays import Floats
from mixreg.errors import InputError
from mixreg.parallel import map_threads
from mixreg.rrandom import Seed, random_stream
from mixreg.settings import whole_number

MOST_ATTEMPTS = 50


@dataclass(frozen=True)
class LikelihoodRatioTest:
    """Twice the gain in log-likelihood, and its distribution if the smaller model is true."""

    statistic: float
    replicates: Floats
    n_redrawn: int = 0

    @property
    def p_value(self) -> float:
        """(1 + the replicates that reach the statistic) / (1 + the replicates)."""
        return (1 + int((self.replicates >= self.statistic).sum())) / (1 + len(self.replicates))


def bootstrap_lrt(
    null_loglik: float,
    larger_loglik: float,
    replicate: Callable[[np.random.Generator], tuple[float, float]],
    n_replicates: int = 999,
    *,
    random_state: Seed = 1,
    n_jobs: int | None = None,
    label: str = "Bootstrap test",
) -> LikelihoodRatioTest:
    """Test the null model against the larger one.

    ``replicate(generator)`` simulates a table from the null fit, fits both models to it, and
    returns their log-likelihoods, the null's first. If either is not finite it is called again.
    Each replicate has a generator of its own, so the result does not depend on ``n_jobs``.
    """
    n_replicates = whole_number("The number of replicates", n_replicates)
    seed = int(random_stream(random_state).generator().integers(2**63))

    def draw(number: int) -> tuple[float, int]:
        generator = np.random.default_rng([seed, number])
        for n_failed in range(MOST_ATTEMPTS):
            null, larger = replicate(generator)
            if math.isfinite(null) and math.isfinite(larger):
                return 2 * (larger - null), n_failed
        raise InputError(
            f"{label}: the models could not be fitted to {MOST_ATTEMPTS} simulated tables in a "
            "row. Test fewer classes, or a simpler model."
        )

    statistics, failures = zip(*map_threads(draw, range(n_replicates), n_jobs, label), strict=True)
    return LikelihoodRatioTest(
        2 * (larger_loglik - null_loglik), np.array(statistics), sum(failures)
    )
