"""People's measurements, and the units in which they are fitted."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from mixreg.arrays import Floats, Ints
from mixreg.mixture.estimators.people import gathered, spans


@dataclass(frozen=True)
class Visits:
    """Person i has the ``counts[i]`` measurements from ``firsts[i]`` on, in arrays that all
    subsets share. Indexing selects people."""

    firsts: Ints
    counts: Ints
    all_times: Floats
    all_values: Floats
    sums: Floats
    """People x whatever a block adds up over each person's measurements."""
    whole: bool = True
    """Whether these are still all the people, in order."""

    @classmethod
    def of(cls, people: Ints, times: Floats, values: Floats, n_people: int) -> Self:
        """From the rows of a long table, in any order. Those without a value are left out."""
        rows, counts = gathered(people, ~np.isnan(values), n_people)
        return cls(
            counts.cumsum() - counts, counts, times[rows], values[rows], np.empty((n_people, 0))
        )

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, people: Ints | slice) -> Self:
        own = self.firsts[people], self.counts[people], self.sums[people]
        return replace(self, firsts=own[0], counts=own[1], sums=own[2], whole=False)

    @cached_property
    def people(self) -> Ints:
        """The person of each of `times` and `values`."""
        return np.repeat(np.arange(len(self)), self.counts)

    @cached_property
    def times(self) -> Floats:
        return self.all_times[self._places]

    @cached_property
    def values(self) -> Floats:
        return self.all_values[self._places]

    @cached_property
    def _places(self) -> Ints | slice:
        return slice(None) if self.whole else spans(self.firsts, self.counts)


@dataclass(frozen=True)
class Scale:
    """Fitting uses z-scores, since the powers of a calendar year are all but collinear."""

    centre: float = 0.0
    spread: float = 1.0

    def __call__(self, values: Floats) -> Floats:
        return (values - self.centre) / self.spread

    def powers(self, values: Floats, count: int) -> Floats:
        """The first ``count`` powers of the z-scores, from 0, as rows."""
        powers, scores = np.ones((count, len(values))), self(values)
        for j in range(1, count):
            powers[j] = powers[j - 1] * scores
        return powers

    def to_raw(self, count: int) -> Floats:
        """The matrix that takes a polynomial's coefficients in z-scores to those in raw units."""
        i, j = np.ogrid[:count, :count]
        shifts = (-self.centre) ** np.maximum(j - i, 0)
        return np.asarray(special.comb(j, i) * shifts / self.spread**j)
