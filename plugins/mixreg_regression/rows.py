"""The rows of a regression, gathered into the units that have a class: people, or single rows."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from mixreg.arrays import Bools, Floats, Ints
from mixreg.compute import lanes
from mixreg.mixture.model import Rows
from mixreg.mixture.responses import Response


@dataclass(frozen=True)
class Observations(Rows):
    """Each unit's complete rows in turn. The weights and the design are the units'."""

    sizes: Ints
    """The number of rows of each unit."""
    x: Floats
    """Terms x rows, whitened."""
    y: Floats
    trials: Floats
    offset: Floats
    response: Response = field(repr=False)

    def take(self, rows: Ints | slice, weights: Floats | None = None) -> Self:
        own = rows if self.single else self.rows_of(rows)
        weights = self.weights[rows] if weights is None else weights
        values = self.x[:, own], self.y[own], self.trials[own], self.offset[own]
        return type(self)(weights, self.design[rows], self.sizes[rows], *values, self.response)

    def rows_of(self, units: Ints | slice) -> Ints:
        """The places of those units' rows."""
        sizes = self.sizes[units]
        shifts = self._ends[units] - sizes.cumsum()
        return np.asarray(np.repeat(shifts, sizes) + np.arange(sizes.sum()))

    def summed(self, values: Floats) -> Floats:
        """Anything x rows as anything x units."""
        return values if self.single else np.ascontiguousarray((self._owners @ values.T).T)

    def spread(self, values: Floats) -> Floats:
        """Anything x units as anything x rows."""
        return values if self.single else np.repeat(values, self.sizes, axis=-1)

    @property
    def empty(self) -> Bools:
        return np.asarray(self.sizes == 0)

    @cached_property
    def single(self) -> bool:
        """Whether each unit is one row."""
        return bool((self.sizes == 1).all())

    @cached_property
    def n_rows(self) -> float:
        """Counted by their weights."""
        return float(self.weights @ self.sizes)

    @cached_property
    def constants(self) -> Floats:
        """The part of each unit's log density that has no parameter."""
        return self.summed(self.response.constants(self))

    @cached_property
    def constant(self) -> float:
        return float(self.weights @ self.constants)

    @cached_property
    def counts(self) -> tuple[Floats, Ints]:
        """The distinct responses, and each row's place among them."""
        return np.unique(self.y, return_inverse=True)

    @cached_property
    def reach(self) -> Floats:
        """The largest size of each term."""
        return np.asarray(np.abs(self.x).max(axis=1))

    @cached_property
    def rounding(self) -> float:
        """A variance that is no more than the rounding of the responses."""
        return float(1e-26 * np.mean(self.y**2 + self.offset**2))

    @cached_property
    def strips(self) -> Floats:
        """For `mixreg_regression.sweep`: the terms, then y, the trials, offset and weight."""
        return lanes.to_strips(
            np.vstack([self.x, self.y, self.trials, self.offset, self.weights]).T
        )

    @cached_property
    def _ends(self) -> Ints:
        return self.sizes.cumsum()

    @cached_property
    def _owners(self) -> sparse.csr_array:
        n = len(self.y)
        return sparse.csr_array(
            (np.ones(n), np.arange(n), np.append(0, self._ends)), (len(self), n)
        )
