"""The distances in many bootstrap samples at once, for the metrics that are made of sums.

A sample only says how often each feature counts. A sum over features, for every sample and every
pair of objects, is then one product of matrices: samples x features by features x pairs.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.distances.condensed import pairs_before

_TERMS_AT_ONCE = 2**17
_CANCELLED = 1e-7
"""The objects have length 1, so a sum of squares below this has lost too many digits."""


class Sums:
    """Sums over the features that both objects have: a row for each sample, a column for each pair.

    ``values`` is objects x features, and ``counts`` is samples x features.
    """

    def __init__(self, values: Floats, counts: Floats) -> None:
        self.values, self.counts, self.size = values, counts, counts[0].sum()
        self._gaps = np.isnan(values)

    def of(self, term: Callable[[Floats, Floats], Floats]) -> Floats:
        """Σ term(x, y), without the terms that are NaN."""
        n, m = self.values.shape
        out, step = np.empty((pairs_before(n - 1, n), len(self.counts))), 1 + _TERMS_AT_ONCE // m
        for start in range(0, len(out), step):
            first, second = (self.values[each[start : start + step]] for each in self._pairs)
            terms = term(first, second)
            out[start : start + step] = np.where(np.isnan(terms), 0.0, terms) @ self.counts.T
        return out.T

    def of_each(self, power: int) -> tuple[Floats, Floats]:
        """Σ x^power and Σ y^power: an object's whole sum, less the part in the other's gaps."""
        terms, (i, j) = np.where(self._gaps, 0.0, self.values**power), self._pairs
        whole = terms @ self.counts.T
        if not self._gaps.any():
            return whole[i].T, whole[j].T
        rest = np.array([whole - terms[:, gaps] @ self.counts.T[gaps] for gaps in self._gaps])
        return rest[j, i].T, rest[i, j].T

    def scaled(self, term: Callable[[Floats, Floats], Floats]) -> Floats:
        """`of`, scaled up for the gaps."""
        return np.asarray(self.of(term) / (self.shared / self.size))

    def mean(self, term: Callable[[Floats, Floats], Floats]) -> Floats:
        """The mean of the terms that are not NaN."""
        return self.of(term) / self.of(lambda x, y: 0 * term(x, y) + 1)

    @cached_property
    def shared(self) -> Floats:
        return self.of_each(0)[0] if self._gaps.any() else np.array(self.size)

    @cached_property
    def _pairs(self) -> tuple[Ints, ...]:
        return np.triu_indices(len(self.values), 1)


def _gap(x: Floats, y: Floats) -> Floats:
    return np.abs(x - y)


def _euclidean(sums: Sums) -> Floats:
    return np.sqrt(sums.scaled(lambda x, y: (x - y) ** 2))


def _one_minus_cosine(xy: Floats, xx: Floats, yy: Floats) -> Floats:
    distances = np.maximum(1 - xy / np.sqrt(xx * yy), 0)
    return np.where(np.minimum(xx, yy) > _CANCELLED, distances, np.nan)


def _correlation(sums: Sums) -> Floats:
    (x, y), (xx, yy), n = sums.of_each(1), sums.of_each(2), sums.shared
    return _one_minus_cosine(sums.of(np.multiply) - x * y / n, xx - x * x / n, yy - y * y / n)


def _bray(sums: Sums) -> Floats:
    return sums.of(_gap) / sums.of(np.add)


def _binary(sums: Sums) -> Floats:
    only_one = sums.of(lambda x, y: _gap(np.sign(x) ** 2, np.sign(y) ** 2))
    either = sums.of(lambda x, y: np.sign(np.abs(x) + np.abs(y)))
    return np.where(sums.shared > 0, only_one / np.maximum(either, 1), np.nan)


FORMULAS: dict[str, Callable[[Sums], Floats]] = {
    "euclidean": _euclidean,
    "sqeuclidean": lambda sums: _euclidean(sums) ** 2,
    "manhattan": lambda sums: sums.scaled(_gap),
    "canberra": lambda sums: sums.size * sums.mean(lambda x, y: _gap(x, y) / (abs(x) + abs(y))),
    "binary": _binary,
    "correlation": _correlation,
    "cosine": lambda sums: _one_minus_cosine(sums.of(np.multiply), *sums.of_each(2)),
    "bray": _bray,
    "ruzicka": lambda sums: 2 * (b := _bray(sums)) / (1 + b),
    "gower": lambda sums: sums.mean(lambda x, y: np.minimum(_gap(x, y), 1)),
}
"""Each gives NaN where it cannot tell the distance."""
