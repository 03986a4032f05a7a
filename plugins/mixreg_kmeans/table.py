"""A table with its distinct rows, in order of first appearance, found in linear time."""

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compiled import kernel
from mixreg.errors import InputError
from mixreg_kmeans.rows import Rows
from mixreg_kmeans.runs import spans


class Table:
    """Weighted rows, with what searches for any number of clusters share.

    Attributes
    ----------
    distinct, totals : each distinct row of positive weight, and the total weight of its copies.
    """

    def __init__(self, values: Floats, weights: Floats | None = None) -> None:
        n, d = values.shape
        self.is_weighted = weights is not None and not (weights == 1).all()
        self.values, self.weights = values, np.ones(n) if weights is None else weights
        slots, totals = np.full(2 << n.bit_length(), -1, np.int64), np.zeros(n)
        for first, last in spans(n, d + 30):
            _add_to_first_copies(values, self.weights, first, last, slots, totals)
        kept = totals.nonzero()[0]
        self.distinct = values if len(kept) == n else values.take(kept, axis=0)
        self.totals = totals[kept]
        self._rows: Rows | None = None

    @property
    def rows(self) -> Rows:
        """The distinct rows, laid out for the kernels."""
        self._rows = self._rows or Rows.of(self.distinct, self.totals, keep=True)
        return self._rows

    def require_distinct(self, n_clusters: int) -> None:
        if (count := len(self.distinct)) < n_clusters:
            raise InputError(
                f"Cannot form {n_clusters} clusters from {count} distinct rows"
                f"{'' if self.weights.all() else ' with a weight above zero'}. "
                f"Use n_clusters (-k) of at most {count}."
            )


@kernel()
def _add_to_first_copies(
    values: Floats, weights: Floats, first: int, last: int, slots: Ints, totals: Floats
) -> None:
    """``slots`` is a hash table of row numbers with linear probing."""
    d, mask = values.shape[1], len(slots) - 1
    for i in range(first, last):
        if weights[i] == 0:
            continue
        digest = np.uint64(0)
        for j in range(d):
            digest ^= np.float64(values[i, j] + 0.0).view(np.uint64)  # -0 + 0 is 0.
            digest = (digest ^ digest >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
        slot = np.int64(digest ^ digest >> np.uint64(32)) & mask
        while slots[slot] >= 0:
            j = 0
            while j < d and values[slots[slot], j] == values[i, j]:
                j += 1
            if j == d:
                break
            slot = (slot + 1) & mask
        if slots[slot] < 0:
            slots[slot] = i
        totals[slots[slot]] += weights[i]
