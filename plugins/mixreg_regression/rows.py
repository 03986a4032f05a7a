"""The rows of a regression, gathered into the units that have a class: people, or single rows."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from mixreg.arrays import Bools, Floats, Ints
from mixreg.compute import lanes
from mixreg.mixture.estimators.people import spans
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

    @classmethod
    def of(
        cls, sizes: Ints, x: Floats, y: Floats, trials: Floats, offset: Floats, response: Response
    ) -> Self:
        """With weights of 1 and no covariates."""
        n = len(sizes)
        return cls(np.ones(n), np.empty((n, 0)), sizes, x, y, trials, offset, response)

    def take(self, rows: Ints | slice, weights: Floats | None = None) -> Self:
        own = rows if self.single else self.rows_of(rows)
        weights = self.weights[rows] if weights is None else weights
        values = self.x[:, own], self.y[own], self.trials[own], self.offset[own]
        return type(self)(weights, self.design[rows], self.sizes[rows], *values, self.response)

    def rows_of(self, units: Ints | slice) -> Ints:
        """The places of those units' rows."""
        sizes = self.sizes[units]
        return spans(self._ends[units] - sizes, sizes)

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
    def n_free_frequencies(self) -> float:
        """The most that binomial units can show. With up to t trials at each distinct row of
        terms, single rows show Σt, and people Π(t + 1) − 1."""
        values = np.vstack([self.x, self.offset, self.spread(self.design.T)]).T.round(9)
        patterns = pd.util.hash_pandas_object(pd.DataFrame(values), index=False).to_numpy()
        if self.single:
            return float(pd.Series(self.trials).groupby(patterns).max().sum())
        units = np.repeat(np.arange(len(self)), self.sizes)
        each = pd.Series(self.trials).groupby([patterns, units]).sum()
        return math.prod((each.groupby(level=0).max() + 1.0).tolist()) - 1.0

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
