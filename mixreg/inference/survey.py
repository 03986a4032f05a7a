"""How the rows were sampled, and the variance that this gives a weighted sum over them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from mixreg.arrays import Floats, Ints


@dataclass(frozen=True)
class Survey:
    """Weights that count independent rows, or a survey's weights with any strata and clusters.

    Clusters are taken as drawn with replacement within their strata, as R's survey does.
    """

    weights: Floats
    sampling: bool = False
    units: Ints | None = None
    """Each row's primary sampling unit, from 0."""
    strata: Ints | None = None
    """Each unit's stratum, from 0."""
    places: Ints | None = None
    """Where each row is among the values that are summed, if equal rows were merged there."""

    @property
    def df(self) -> int | None:
        """The units less the strata, counting those that have weight. None without units."""
        if self.units is None or self.strata is None:
            return None
        units = np.unique(self.units[self.weights > 0])
        return len(units) - len(np.unique(self.strata[units]))

    def on(self, rows: Ints, places: Ints | None = None) -> Self:
        """For sums over some rows. Units that lose all their rows still count, with sums of 0."""
        units = None if self.units is None else self.units[rows]
        return replace(self, weights=self.weights[rows], units=units, places=places)

    def used(self, places: Ints | None = None) -> Self:
        """`on` the rows that have weight."""
        return self.on(np.flatnonzero(self.weights), places)

    @cached_property
    def squares(self) -> Floats:
        """Without units, what each value's square is multiplied by in the variance."""
        squares = self.weights**2 if self.sampling else self.weights
        return np.asarray(squares if self.places is None else np.bincount(self.places, squares))

    def spread(self, values: Floats) -> Floats:
        """The M for which MᵀM is the covariance of Σ w·values, for rows x sums of mean 0."""
        if self.strata is None:
            return np.asarray(values * np.sqrt(self.squares)[:, None])
        totals, sizes = self._to_units @ values, np.bincount(self.strata)[self.strata, None]
        members = _summing(self.strata, np.arange(len(sizes)), np.ones(len(sizes)))
        centred = totals - (members @ totals)[self.strata] / sizes
        return np.asarray(centred * np.sqrt(sizes / (sizes - 1)))

    def covariance(self, values: Floats) -> Floats:
        """That of Σ w·values."""
        root = self.spread(values)
        return root.T @ root

    def resampled(self, generator: np.random.Generator, count: int) -> Floats:
        """Replicates x rows of weights. Each stratum draws one unit fewer than it has, so that the
        variance is right with as few as two (Rao and Wu 1988)."""
        assert self.strata is not None
        factors = np.empty((count, len(self.strata)))
        for stratum, n in enumerate(np.bincount(self.strata)):
            copies = generator.multinomial(n - 1, np.full(n, 1 / n), count)
            factors[:, self.strata == stratum] = copies * n / (n - 1)
        return np.ascontiguousarray(factors[:, self.units] * self.weights)

    @cached_property
    def _to_units(self) -> csr_array:
        assert self.units is not None
        assert self.strata is not None
        places = np.arange(len(self.units)) if self.places is None else self.places
        return _summing(self.units, places, self.weights, len(self.strata))


def _summing(groups: Ints, places: Ints, weights: Floats, n_groups: int = 0) -> csr_array:
    shape = n_groups or int(groups.max()) + 1, int(places.max()) + 1
    return csr_array((weights, (groups, places)), shape=shape)
