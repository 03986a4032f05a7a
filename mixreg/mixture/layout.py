"""What the entries of a model's flat vector of parameters, its *point*, are."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mixreg.arrays import Floats, Ints
from mixreg.inference.wald import BOUNDARY as BOUNDARY
from mixreg.inference.wald import critical, probability_bounds

REAL, POSITIVE = -1, -2
LEAST = 1e-100
"""The least probability or positive parameter, so that logarithms stay finite."""


@dataclass(frozen=True)
class Layout:
    """The range of each entry, and the free parameters behind them.

    A free parameter is a real entry, the logarithm of a positive one, or the log-odds of a
    probability against the first of its set. Scores and covariances are in those terms.
    """

    sets: Ints
    """For each entry `REAL`, `POSITIVE`, or the number of its run of probabilities, from 0."""
    free: Ints
    """For each entry the number of its free parameter, which others may share; -1 for none."""
    scales: Floats | float = 1.0
    """Each entry's typical size, which makes steps comparable."""

    @cached_property
    def n_free(self) -> int:
        return int(self.free.max(initial=-1)) + 1

    def moved(self, point: Floats, step: Floats) -> Floats:
        """The point after a ``step`` in the free parameters."""
        step = np.append(step, 0.0)[self.free]
        factors = np.exp(np.where(self.sets == REAL, 0, step))
        return self._normalised(np.where(self.sets == REAL, point + step, point * factors))

    def lifted(self, point: Floats) -> Floats:
        """A sample's point, with no answer ruled out for being absent from the sample.

        Chances must still add up to 1, or the first step would seem to lose, and end the run.
        """
        return self.moved(point + 1e-4 * (self.sets >= 0), np.zeros(self.n_free))

    def to_roots(self, point: Floats) -> Floats:
        """Coordinates without bounds, in which a probability of 0 is an ordinary point."""
        scaled = point / self.scales
        return np.sqrt(scaled, out=scaled, where=self.sets != REAL)

    def from_roots(self, roots: Floats) -> Floats:
        """Undo `to_roots`."""
        scaled = np.where(self.sets == REAL, roots, np.maximum(roots**2, LEAST))
        return self._normalised(scaled * self.scales)

    def errors(self, point: Floats, covariance: Floats) -> Floats:
        """Each entry's standard error, by the delta method."""
        variances = np.append(covariance.diagonal(), 0.0)[self.free]
        variances *= np.where(self.sets == POSITIVE, point, 1) ** 2
        entries = np.flatnonzero(self.sets >= 0)
        sizes = np.bincount(self.sets[entries])[self.sets[entries]]
        for size in set(sizes.tolist()):
            places = entries[sizes == size].reshape(-1, size)
            chances, own = point[places, None], self.free[places[:, 1:]]
            slopes = (chances * (np.eye(size) - chances.transpose(0, 2, 1)))[:, :, 1:]
            variances[places] = (slopes @ covariance[own[:, :, None], own[:, None]] * slopes).sum(2)
        return np.asarray(np.sqrt(np.maximum(variances, 0)))

    def _normalised(self, point: Floats) -> Floats:
        sets = self.sets[self.sets >= 0]
        point[self.sets >= 0] /= np.bincount(sets, point[self.sets >= 0])[sets]
        return point


def intervals(
    estimates: Floats, errors: Floats, index: pd.Index, sets: Ints | int = 0, df: int | None = None
) -> pd.DataFrame:
    """95% intervals, symmetric in the free parameter. A probability at 0 or 1 has none.
    With a survey's ``df`` they are Student's."""
    margin, sides = critical(df) * errors, np.array([[-1], [1]])
    with np.errstate(all="ignore"):
        of_odds = probability_bounds(estimates, margin)
        of_logs = estimates * np.exp(sides * margin / estimates)
    others = np.where(sets == POSITIVE, of_logs, estimates + sides * margin)
    lower, upper = np.where(sets >= 0, of_odds, others)
    return pd.DataFrame(
        {"estimate": estimates, "se": errors, "lower": lower, "upper": upper}, index
    )
